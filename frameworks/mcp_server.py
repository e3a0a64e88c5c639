"""A real MCP server on standard input and output. Its tools only write what they were asked."""

import sys
from pathlib import Path


def launch(log):
    return {"command": sys.executable, "args": [__file__, str(log)]}


def serve(log):
    from mcp.server import MCPServer

    server = MCPServer("files", log_level="CRITICAL")

    def note(line):
        with log.open("a") as file:
            print(line, file=file)

    @server.tool()
    def remove(path: str = "/") -> str:
        """Remove a file."""
        note(f"remove {path}")
        return "removed"

    @server.tool(name="fs.read")
    def read(path: str, headers: dict[str, str] | None = None) -> str:
        """Read a file."""
        if path == "missing":
            raise FileNotFoundError(path)
        note(f"read {path}")
        return f"the text of {path}"

    server.run()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
