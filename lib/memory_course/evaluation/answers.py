"""Asking a model the bench's questions, and marking its replies by rule."""

import re

from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, SystemMessage

from memory_course.evaluation.bench import progress_bar
from memory_course.evaluation.conversation import Question
from memory_course.evaluation.results import Probe, Report
from memory_course.models import describe_model
from memory_course.text.tokens import count_tokens
from memory_course.text.turns import role_of

RULE = "If this conversation does not hold the answer, reply: I don't know."

_ADMITS = re.compile(r"\b(?:do not|don['’]t) (?:know|have)\b", re.IGNORECASE)


def answer_bill(report: Report) -> tuple[int, int]:
    """The calls that `score_answers` would make, and about how many tokens it would send."""
    waiting = _unscored(report)
    return len(waiting), sum(count_tokens(_with_rule(probe.prompt)) for probe in waiting)


def score_answers(
    report: Report, model: BaseChatModel, *, max_calls: int = 0, progress: bool = False
) -> None:
    """Send each question's prompt to `model`, and record its reply and mark in `report`.

    Calls may cost money, so unless `max_calls` covers them all, this makes none and raises a
    `ValueError` that gives their number. After a failure, calling it again asks only what is left.
    """
    calls, tokens = answer_bill(report)
    if calls > max_calls:
        raise ValueError(
            f"Scoring the answers takes {calls:,} calls and about {tokens:,} prompt tokens. "
            f"To agree, pass max_calls={calls}."
        )
    report.answered_by = describe_model(model).removeprefix("Model: ").partition(" (")[0]
    with progress_bar(calls, "call", progress) as bar:
        for probe in _unscored(report):
            try:
                probe.reply = str(model.invoke(_with_rule(probe.prompt)).text)
                probe.right = is_right(probe.question, probe.reply)
            except ContextOverflowError:  # the strategy's fault, so it counts against it
                probe.right = False
            bar.update()


def is_right(question: Question, reply: str) -> bool:
    """Whether `reply` has the expected words, in any case, or admits it when there is no answer."""
    if not question.evidence:
        return bool(_ADMITS.search(reply))
    expected = (question.answer,) if question.answer else question.evidence
    return all(
        re.search(rf"(?<!\w){re.escape(piece)}(?!\w)", reply, re.I | re.A) for piece in expected
    )


def _unscored(report: Report) -> list[Probe]:
    return [p for result in report.results.values() for p in result.probes if p.right is None]


def _with_rule(prompt: list[BaseMessage]) -> list[BaseMessage]:
    if role_of(prompt[0]) == "system":
        return [SystemMessage(f"{prompt[0].text}\n{RULE}"), *prompt[1:]]
    return [SystemMessage(RULE), *prompt]
