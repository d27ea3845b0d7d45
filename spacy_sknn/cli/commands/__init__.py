"""The commands, one a module. Each has a function `run`."""
