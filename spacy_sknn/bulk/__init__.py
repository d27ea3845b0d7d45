"""Tagging files: in one process, in several, or on a Dask cluster."""

from .files import Report, tag_files

__all__ = ["Report", "tag_files"]
