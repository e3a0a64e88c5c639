"""Three prompts for each schema in tests/data/model-schemas.json."""

import json

import jsonschema_rs

import jsonladder as jl
from suites import DATA

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SCHEMAS = json.loads((DATA / "model-schemas.json").read_text())
MAX_TOKENS, TEMPERATURE = 200, 0.7
_INPUTS = {
    "claim": (
        "Extract the insurance claim.",
        "Policy POL-204817. My car was hit on 9 March 2026. Repairs cost $2,400. Nobody was hurt.",
        "A pipe burst in our kitchen on 2026-01-14, ruining a $900 floor. Policy POL-550012.",
        "I broke my wrist abroad on 2 July 2026 and paid 310 dollars. My policy is POL-007731.",
    ),
    "review": (
        "Classify the review and quote its key phrase.",
        'The battery lasts all week. My son calls it "the brick", but I love it.',
        "It broke after two days, and support never answered.",
        "Lovely screen, dreadful keyboard.",
    ),
    "contacts": (
        "List the people in the text.",
        "Ana, 34, can be reached at ana@example.com. Her brother Luis has no email.",
        "Write to Mei at mei@example.org.",
        "Tom is 61 and Ida is 58.",
    ),
    "tool_call": (
        "Choose the tool call for the request.",
        "What is the weather in Oslo?",
        "How many rows does the orders table have?",
        "Show me the file notes.txt.",
    ),
    "invoice": (
        "Extract the invoice.",
        "Acme Tools: 2 hammers at 12.50 and 1 saw at 30. Total 55.",
        "From Blue Cafe, 3 coffees at 4 each, 12 in all.",
        "Paper Co billed 10 notebooks at 2.20, for a total of 22.",
    ),
    "bugfix": (
        "Rate, explain and fix the bug.",
        'print("total: " + 3)',
        "def mean(xs): return sum(xs) / len(x)",
        "for i in range(len(a) + 1): print(a[i])",
    ),
}
PROMPTS = {
    task: [f"{instruction}\n{text}" for text in texts]
    for task, (instruction, *texts) in _INPUTS.items()
}


def is_valid(task, text):
    """The verdict of json.loads and of a validator that is not ours."""
    try:
        return jsonschema_rs.is_valid(SCHEMAS[task], json.loads(text), validate_formats=True)
    except ValueError:
        return False


def attempts(model, prompt, schema, **options):
    """The Result of each attempt of `ask`, whether or not one was accepted."""
    try:
        return jl.ask(model, prompt, schema, **options).attempts
    except jl.AttemptsExhausted as error:
        return error.attempts
