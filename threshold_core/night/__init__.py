"""The steps of a night: the one place that joins the other parts."""
