"""Readers of formats with one word in each row: column files, CSV, workbooks and lines of word/TAG."""
