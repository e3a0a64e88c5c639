"""LangChain and LangGraph: `middleware=[Guard()]`, and `llm | Parser(Model)`."""

from jsonladder.integrations._requirements import importing

with importing("langchain"):
    from jsonladder.integrations.langchain._guard import Guard
    from jsonladder.integrations.langchain._parser import Parser

__all__ = ["Guard", "Parser"]
