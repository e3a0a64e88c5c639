"""The OpenAI Agents SDK: `Runner.run(guarded(agent), ...)`."""

from jsonladder.integrations._requirements import importing

with importing("openai-agents"):
    from jsonladder.integrations.openai_agents._guard import guarded

__all__ = ["guarded"]
