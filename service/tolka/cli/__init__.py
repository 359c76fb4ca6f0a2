"""The `tolka` command, one module for each subcommand."""
