"""The annotation page of `sknn annotate`, and the server behind it."""
