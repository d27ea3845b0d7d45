"""Label priors: what phrases, dictionaries, draft parses and the document say of a word before the search."""
