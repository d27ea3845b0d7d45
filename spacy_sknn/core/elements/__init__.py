"""The parts of `StructuredKNN`: distances, node stores and search for elements of any type, in float64."""
