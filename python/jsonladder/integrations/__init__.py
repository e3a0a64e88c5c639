"""A module for each framework: `langchain`, `pydantic_ai`, `openai_agents` and `dspy`.

Each imports its framework, so this package imports none of them.
"""
