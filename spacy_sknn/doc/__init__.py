"""Reading and writing spaCy's Docs: token arrays, confidence, metadata and multiword tokens."""
