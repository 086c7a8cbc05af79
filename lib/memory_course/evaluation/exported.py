"""One exported message, in OpenAI's format or LangChain's, as a message object."""

import json
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.messages.tool import default_tool_parser

from memory_course.evaluation.jsonfile import describe, field

_CLASSES: dict[str, type[BaseMessage]] = {
    **dict.fromkeys(("user", "human"), HumanMessage),
    **dict.fromkeys(("assistant", "ai"), AIMessage),
    **dict.fromkeys(("system", "developer"), SystemMessage),
    **dict.fromkeys(("tool", "function"), ToolMessage),
}
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")


def is_message(value: object) -> bool:
    """Whether `value` is meant as a message, however badly it is written."""
    keys = {"role", "type", "content"}
    return isinstance(value, dict) and "messages" not in value and not keys.isdisjoint(value)


def read_message(record: object) -> BaseMessage:
    """Keep what a model would read: role, name, content and tool calls. Raises `ValueError`."""
    if not isinstance(record, dict) or not (record.get("role") or record.get("type")):
        raise ValueError(f'Expected a message, which has a "role"; found {describe(record)}.')
    data = record if "role" in record else field(record, "data", dict, record)  # messages_to_dict
    role = field(data, "role", str, "") or field(record, "type", str)
    kind = _CLASSES.get(role.strip().lower().removesuffix("messagechunk"))
    if kind is None:
        raise ValueError(f"The role {role[:40]!r} is not one of {', '.join(_CLASSES)}.")
    if "content" not in data and not (data.get("tool_calls") or data.get("function_call")):
        raise ValueError(f'"content" is missing from {describe(data)}.')

    content, name = data.get("content"), field(data, "name", str, None)
    if kind is ToolMessage:
        # The retired "function" role pairs a result with its call by name.
        call_id = name if role == "function" and name else field(data, "tool_call_id", str)
        if not isinstance(content, str | None) and not _has_parts(content):
            content = json.dumps(content, ensure_ascii=False)  # a result that was logged as data
        return ToolMessage(_content(content), name=name, tool_call_id=call_id)
    if kind is AIMessage:
        calls, invalid = default_tool_parser(_calls(data))
        if not all(isinstance(call["args"], dict) for call in calls):
            raise ValueError("A tool call's arguments must be an object.")
        content = _content(field(data, "refusal", str, "") if content is None else content)
        return AIMessage(content, name=name, tool_calls=calls, invalid_tool_calls=invalid)
    return kind(_content(content), name=name)


def _has_parts(content: object) -> bool:
    return isinstance(content, list) and all(isinstance(p, dict) and "type" in p for p in content)


def _content(content: object) -> str | list[str | dict[Any, Any]]:
    if isinstance(content, str | None):
        return content or ""
    if not isinstance(content, list):
        raise ValueError(f'"content" must be text or a list of parts, not {describe(content)}.')
    return [part if isinstance(part, str) else _part(part) for part in content]


def _part(part: Any) -> dict[str, Any]:
    kind = field(part, "type", str)
    if kind not in _TEXT_PARTS:
        return dict(part)
    return {"type": "text", "text": field(part, "refusal" if kind == "refusal" else "text", str)}


def _calls(data: dict[str, Any]) -> list[dict[str, Any]]:
    """Every tool call, in the shape that OpenAI sends."""
    calls = [*field(data, "tool_calls", list, []), *field(data, "invalid_tool_calls", list, [])]
    if retired := field(data, "function_call", dict, None):
        calls.append({"id": retired.get("name"), "function": retired})
    found = []
    for call in calls:
        function = field(call, "function", dict, call)
        arguments = function.get("arguments", function.get("args")) or "{}"
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        name = field(function, "name", str)
        found.append({"id": field(call, "id", str), "function": {"name": name, "arguments": text}})
    return found
