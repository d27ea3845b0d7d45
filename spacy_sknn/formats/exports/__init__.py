"""Formats with a text or a list of tokens a record: JSON, the annotation tools' exports, and brat."""
