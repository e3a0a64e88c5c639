"""Chat templates as tokenizers, rendered the way transformers does it."""

import json
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path

import jinja2.ext
from jinja2.sandbox import ImmutableSandboxedEnvironment


class _Generation(jinja2.ext.Extension):
    """`{% generation %}` marks what is trained on, and renders as its content."""

    tags = frozenset({"generation"})

    def parse(self, parser):
        next(parser.stream)
        return parser.parse_statements(["name:endgeneration"], drop_needle=True)


def _refuse(message):
    raise jinja2.TemplateError(message)


_ENVIRONMENT = ImmutableSandboxedEnvironment(
    trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, jinja2.ext.loopcontrols]
)
_ENVIRONMENT.filters["tojson"] = lambda value, **how: json.dumps(
    value, **{"ensure_ascii": False} | how
)
_ENVIRONMENT.filters["from_json"] = json.loads
_ENVIRONMENT.globals |= {"raise_exception": _refuse, "strftime_now": datetime(2027, 1, 1).strftime}


class Tokenizer:
    def __init__(self, template, eos_token="</s>"):
        self.template, self.eos_token = _ENVIRONMENT.from_string(template), eos_token

    def apply_chat_template(self, messages, *, tokenize, add_generation_prompt=False, **settings):
        assert not tokenize
        tokens = {"bos_token": "", "eos_token": self.eos_token}
        return self.template.render(
            messages=messages, add_generation_prompt=add_generation_prompt, **tokens, **settings
        )


def published():
    """The templates in TRL's package, which is not imported. None if it is not installed."""
    spec = find_spec("trl")
    return spec and sorted((Path(spec.origin).parent / "chat_templates").glob("*.jinja"))
