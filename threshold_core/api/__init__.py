"""What users can do, as typed calls. The commands, the pages and the DAG have no other way in.

Each module imports only what its own calls need, so that a quick command stays quick.
"""
