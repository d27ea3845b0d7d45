"""Changing what a model knows: lessons, terms, forgetting, and reconciling it with outside examples."""
