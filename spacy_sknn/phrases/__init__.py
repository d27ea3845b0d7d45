"""The memory of phrases, which carries a lesson or a term to its other mentions."""
