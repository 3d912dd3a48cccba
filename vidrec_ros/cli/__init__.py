"""The `vidrec` command: arguments and printing."""
