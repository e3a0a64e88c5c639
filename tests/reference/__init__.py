"""The rules of the Rust core in plain Python, written to be read."""
