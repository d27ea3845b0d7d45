"""`StructuredKNN`: the published algorithm, on sequences of any elements."""
