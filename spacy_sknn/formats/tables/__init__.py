"""Formats with a word a row: column files, CSV, workbooks, and lines of word/TAG."""
