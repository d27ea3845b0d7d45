"""Training a model from its examples."""
