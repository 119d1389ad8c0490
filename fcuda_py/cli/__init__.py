"""The `fcuda` command: one module for each subcommand."""
