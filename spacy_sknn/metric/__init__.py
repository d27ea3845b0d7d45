"""The learned metric: a small network from features to short vectors, and its training."""
