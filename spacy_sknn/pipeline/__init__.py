"""spaCy's side: the component and its factories."""
