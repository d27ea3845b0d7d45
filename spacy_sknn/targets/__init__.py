"""Annotation to label sequences and back, one module a target."""
