"""Running an agent while passing on the text that its user should read."""

from collections.abc import Callable
from typing import Any

from memory_course.memory.redaction import redact


def stream_reply(agent: Any, emit: Callable[[str], None], **call: Any) -> Any:
    """Emit what the model writes, but no tool's result, and return the agent's final state."""
    last_step = None
    for mode, event in agent.stream(**call, stream_mode=["messages", "values"]):
        if mode == "values":
            state = event
            continue
        piece, metadata = event
        if metadata["langgraph_node"] == "model" and piece.text:
            # A model may say "Let me check." before a tool call. That is a paragraph of its own.
            gap = "\n\n" if last_step not in (None, metadata["langgraph_step"]) else ""
            last_step = metadata["langgraph_step"]
            emit(gap + piece.text)
    if (last := state["messages"][-1]).type == "tool":  # a tool marked `return_direct` is the reply
        emit("\n\n" * (last_step is not None) + redact(last.text))
    return state
