"""The two saved forms: the pipeline, and its examples file."""
