"""The `schedbench` command."""
