"""Reading one text from a file or from a stream of chunks."""
