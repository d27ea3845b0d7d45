"""Label priors: what phrases, dictionaries, the document and draft parses say before the search."""
