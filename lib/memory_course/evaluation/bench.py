"""The bench: replay conversations through memory strategies, and measure the prompts.

The replies are the recorded ones, so every strategy meets the same conversation and no model is
asked to chat.
"""

import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise, takewhile
from time import perf_counter
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langsmith import tracing_context
from tqdm import tqdm

from memory_course.evaluation.conversation import Conversation, Question
from memory_course.evaluation.meters import CallMeter, PromptMeter
from memory_course.evaluation.results import Probe, Report, Result
from memory_course.evaluation.scenarios import SYSTEM_PROMPT
from memory_course.evaluation.strategies import STRATEGIES, Factory
from memory_course.models import OfflineModel
from memory_course.text.tokens import count_tokens
from memory_course.text.turns import as_line, role_of, split_turns, unpaired


class StrategyError(RuntimeError):
    """A strategy raised an error, or broke the interface."""


def run_bench(
    conversations: Conversation | Iterable[Conversation],
    strategies: Mapping[str, Factory] = STRATEGIES,
    *,
    memory_tokens: int = 1500,
    system_prompt: str | None = None,
    summary_model: BaseChatModel | None = None,
    progress: bool = False,
) -> Report:
    """Replay each conversation through a fresh copy of each strategy, then ask its questions.

    Summaries are written by the offline model, whatever the settings say, unless you pass
    `summary_model`. Nothing is traced. Without `system_prompt`, a conversation's own opening
    system messages are the instructions. `progress` draws a bar on a terminal.
    """
    chats = [conversations] if isinstance(conversations, Conversation) else list(conversations)
    if not isinstance(memory_tokens, int) or memory_tokens < 0:
        raise ValueError(f"memory_tokens must be a whole number from 0; got {memory_tokens!r}.")
    if not isinstance(strategies, Mapping) or not strategies:
        raise ValueError('strategies must map names to factories, such as {"mine": MyMemory}.')
    if not all(isinstance(chat, Conversation) for chat in chats):
        raise TypeError("Wrap each list of messages as Conversation(name, messages).")
    if not any(role_of(message) == "user" for chat in chats for message in chat.messages):
        raise ValueError("There is nothing to replay: no conversation has a user message.")

    model = summary_model or OfflineModel()
    results = {name: Result() for name in strategies}
    scripts = [_script(chat, system_prompt) for chat in chats]
    steps = sum(len(turns) for _, turns in scripts) + sum(len(chat.questions) for chat in chats)
    bar = progress_bar(steps * len(strategies), "step", progress)
    with bar, tracing_context(enabled=False):
        for chat, (instructions, turns) in zip(chats, scripts, strict=True):
            for name, factory in strategies.items():
                bar.set_description(name, refresh=False)
                replay = _Replay(name, factory, memory_tokens, model, instructions, results[name])
                for turn in turns:
                    replay.play([message.model_copy() for message in turn])
                    bar.update()
                replay.bill_summaries()
                for question in chat.questions:
                    replay.ask(chat.name, question)
                    bar.update()
    return Report(chats, memory_tokens, isinstance(model, OfflineModel), results)


def progress_bar(total: int, unit: str, wanted: bool) -> "tqdm[Any]":
    """A bar that appears after a second, on a terminal only, and clears itself."""
    return tqdm(total=total, unit=unit, delay=1, leave=False, disable=None if wanted else True)


def _script(
    chat: Conversation, system_prompt: str | None
) -> tuple[list[BaseMessage], list[list[BaseMessage]]]:
    """The instructions, and the turns without any unpaired tool call, which providers refuse."""
    own = list(takewhile(lambda message: role_of(message) == "system", chat.messages))
    broken = unpaired(chat.messages)
    talk = [m for i, m in enumerate(chat.messages) if i >= len(own) and i not in broken]
    if system_prompt is None:
        return own or [SystemMessage(SYSTEM_PROMPT)], split_turns(talk)
    return [SystemMessage(system_prompt)] if system_prompt else [], split_turns(talk)


class _Replay:
    """One strategy on one conversation, adding what it measures to `result`."""

    def __init__(
        self,
        name: str,
        factory: Factory,
        budget: int,
        model: BaseChatModel,
        instructions: list[BaseMessage],
        result: Result,
    ) -> None:
        self.name, self.budget, self.instructions, self.result = name, budget, instructions, result
        self.prompts, self.summaries = PromptMeter(), CallMeter()
        self.instruction_tokens = count_tokens(instructions)
        handlers: Any = getattr(model.callbacks, "handlers", model.callbacks) or []
        counted = model.model_copy(update={"callbacks": [*handlers, self.summaries]})
        self.memory = self._call(
            "its factory, given (memory_tokens, model)", factory, budget, counted
        )
        for method in ("add", "recall"):
            if not callable(getattr(self.memory, method, None)):
                raise StrategyError(f"The strategy {name!r} has no {method} method.")
        result.prompt_tokens.append([])

    def play(self, turn: list[BaseMessage]) -> None:
        """Measure a turn's calls: one for the user's message, and one after each tool round."""
        result = self.result
        if role_of(turn[0]) == "user":  # otherwise it is a greeting, which answers no prompt
            started = perf_counter()
            recalled = self._recall(str(turn[0].text))
            result.seconds += perf_counter() - started
            size = self._send(recalled, turn[:1])
            result.prompt_tokens[-1].append(size)
            on_top = self.instruction_tokens + count_tokens(turn[0])
            result.over_budget += size - on_top > self.budget
            for position, roles in enumerate(pairwise(map(role_of, turn)), 1):
                if roles == ("tool", "assistant"):
                    self._send(recalled, turn[:position])
            result.written += count_tokens(m for m in turn if role_of(m) == "assistant")
        started = perf_counter()
        self._call("add", self.memory.add, turn)
        result.seconds += perf_counter() - started

    def bill_summaries(self) -> None:
        self.result.summary_calls += self.summaries.calls
        self.result.summary_read += self.summaries.read
        self.result.summary_written += self.summaries.written

    def ask(self, conversation: str, question: Question) -> None:
        """Score the prompt for a question. Its own words are no evidence, and it is not added."""
        recalled = self._recall(question.text)
        self._check(recalled)
        context = [*self.instructions, *recalled]
        text = "\n".join(map(as_line, context))
        stale = any(value in text for value in question.stale)
        prompt = [*context, HumanMessage(question.text)]
        self.result.probes.append(
            Probe(conversation, question, prompt, question.found_in(text), stale)
        )

    def _recall(self, text: str) -> Sequence[BaseMessage]:
        recalled = self._call("recall", self.memory.recall, text)
        if not isinstance(recalled, Sequence) or isinstance(recalled, str):
            raise self._not_messages(type(recalled).__name__)
        return recalled

    def _send(self, recalled: Sequence[BaseMessage], current: list[BaseMessage]) -> int:
        try:
            size, reusable = self.prompts.measure([*self.instructions, *recalled, *current])
        except AttributeError:  # checking every message on every turn would be slow
            self._check(recalled)
            raise
        self.result.reply_calls += 1
        self.result.read += size
        self.result.reusable += reusable
        return size

    def _check(self, recalled: Sequence[object]) -> None:
        for kind in set(map(type, recalled)):
            if not issubclass(kind, BaseMessage):
                raise self._not_messages(f"a list that holds a {kind.__name__}") from None

    def _not_messages(self, got: str) -> StrategyError:
        return StrategyError(
            f"The strategy {self.name!r} must return a list of messages from recall, not {got}."
        )

    def _call(self, step: str, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            inside = traceback.extract_tb(error.__traceback__)[1:2]
            place = "".join(f" ({frame.filename}, line {frame.lineno})" for frame in inside)
            raise StrategyError(
                f"The strategy {self.name!r} failed in {step}{place}: "
                f"{type(error).__name__}: {error}"
            ) from error
