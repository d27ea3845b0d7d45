"""The saved formats: a component's model file, and the examples file beside a pipeline."""
