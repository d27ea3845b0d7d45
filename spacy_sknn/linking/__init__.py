"""Entity linking: the ids of known names, and of the names that are spelled nearly like them."""
