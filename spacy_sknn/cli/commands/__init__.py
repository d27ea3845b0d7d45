"""The commands, one a module. Each has `run(args)`, and its options are declared in `cli.arguments`."""
