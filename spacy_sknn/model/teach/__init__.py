"""Changing a model without training it: lessons, terms, forgetting and attaching text."""
