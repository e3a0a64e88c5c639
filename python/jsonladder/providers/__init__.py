"""Adapters for the providers' APIs. All have the methods of `Adapter`."""

from jsonladder._agents.reply import Reply, ToolCall, Usage
from jsonladder.providers._accumulator import Fragment
from jsonladder.providers._adapter import Adapter
from jsonladder.providers._anthropic import Anthropic
from jsonladder.providers._bedrock import Bedrock
from jsonladder.providers._gemini import Gemini
from jsonladder.providers._gemini_interactions import GeminiInteractions
from jsonladder.providers._ollama import Ollama
from jsonladder.providers._openai_chat import OpenAIChat
from jsonladder.providers._openai_responses import OpenAIResponses
from jsonladder.providers._wire import ResponseError

__all__ = [
    "Adapter",
    "Fragment",
    "Reply",
    "ResponseError",
    "ToolCall",
    "Usage",
    "anthropic",
    "bedrock",
    "gemini",
    "gemini_interactions",
    "ollama",
    "openai_chat",
    "openai_responses",
]

openai_chat = OpenAIChat()
openai_responses = OpenAIResponses()
anthropic = Anthropic()
gemini = Gemini()
gemini_interactions = GeminiInteractions()
bedrock = Bedrock()
ollama = Ollama()
