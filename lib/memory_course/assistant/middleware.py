"""The middleware that puts memory in front of each model call."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import BaseMessage

from memory_course.memory.redaction import redact_message


@dataclass(frozen=True)
class Turn:
    """The agent's context. A tool can read who is asking from `runtime.context.user_id`."""

    user_id: str
    thread_id: str
    prompt: list[BaseMessage]  # the memory, and then the new message


class RecallMiddleware(AgentMiddleware[Any, Turn]):
    """The agent's state holds only the current turn, so its cost does not grow with the chat."""

    def wrap_model_call(
        self, request: ModelRequest[Turn], handler: Callable[[ModelRequest[Turn]], ModelResponse]
    ) -> ModelResponse:
        return handler(_with_memory(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Turn],
        handler: Callable[[ModelRequest[Turn]], Awaitable[ModelResponse]],
    ) -> ModelResponse:
        return await handler(_with_memory(request))


def _with_memory(request: ModelRequest[Turn]) -> ModelRequest[Turn]:
    tool_steps = map(redact_message, request.messages[1:])  # a tool may return a card number
    messages: list[Any] = [*request.runtime.context.prompt, *tool_steps]
    return request.override(messages=messages)
