"""`make bench`: the product through its own interfaces, and its peers, in one run."""
