"""The command: one module for each subcommand, parsing and printing only."""
