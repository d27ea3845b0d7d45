"""Readers of formats with a whole text in each entry: JSON, the exports of annotation tools, and brat."""
