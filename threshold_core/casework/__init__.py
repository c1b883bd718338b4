"""Reviews, contacts, opt-outs and learners' rights."""
