"""`count_tokens` beside the prompt tokens that a real server reports, chat template included."""

import inspect
import json
import shlex
from pydoc_data.topics import topics

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from memory_course import count_tokens
from memory_course.evaluation.scenarios import support_chat


def samples() -> dict[str, list[BaseMessage]]:
    """Prompts of about a thousand tokens. The prose and the code come with Python."""
    orders = [
        {"order_id": f"TB-{1000 + n * 37}", "status": "shipped", "items": [{"price": n * 3.5}]}
        for n in range(25)
    ]
    return {
        "English, a support chat of 20 turns": support_chat(20).messages[:-1],
        "English, Python's manual on objects": [HumanMessage(topics["objects"])],
        "Code, Python's shlex.py": [HumanMessage(inspect.getsource(shlex)[:4000])],
        "JSON, 25 orders": [HumanMessage(json.dumps(orders))],
        "JSON, the same indented": [HumanMessage(json.dumps(orders, indent=2))],
    }


def compare(real: BaseChatModel) -> list[dict[str, object]]:
    """A row for each sample. A positive error means that the estimate is too high."""
    rows: list[dict[str, object]] = []
    for name, messages in samples().items():
        prompt = [SystemMessage("Be brief."), *messages]  # or the template adds one of its own
        estimate = count_tokens(prompt)
        actual = real.invoke(prompt, max_tokens=1).usage_metadata["input_tokens"]
        error = f"{estimate / actual - 1:+.0%}"
        rows.append({"Text": name, "Estimate": estimate, "Real": actual, "Error": error})
    return rows
