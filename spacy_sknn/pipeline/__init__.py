"""The spaCy component, its factories and its saved form."""
