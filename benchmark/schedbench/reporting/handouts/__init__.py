"""The answers of `compare` and `what-if`, for the terminal and as files."""
