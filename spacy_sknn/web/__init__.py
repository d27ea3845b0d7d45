"""`sknn annotate`: a local page for labelling text, and the work behind it."""
