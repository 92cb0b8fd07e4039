"""Several models on shared terms: the search, the test of their number, and the model of a new row."""
