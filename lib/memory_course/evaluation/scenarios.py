"""Seeded, synthetic support chats with planted facts. The words are in `phrases.toml`."""

import random
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from memory_course.evaluation.conversation import Conversation, Question

SYSTEM_PROMPT = "You are the support assistant of Tallowick Bikes. Answer in one or two sentences."


def support_chat(
    turns: int = 40, seed: int = 0, *, facts: int | None = None, hard: bool = False
) -> Conversation:
    """A chat of `turns` turns about a faulty e-bike, with facts planted at even intervals.

    There is one fact for every four turns, 20 at most, unless `facts` says how many. The first
    is in the first turn. Each has one question, whose evidence is the fact's value.

    `hard` rewords a third of the questions, corrects some facts later on, adds look-alike facts
    about other people, and adds questions that need two turns or that have no answer.
    """
    phrases = _phrases()
    most = min(turns, len(phrases["fact"]))
    count = min(most, max(1, turns // 4)) if facts is None else facts
    if turns < 1 or not 0 <= count <= most:
        raise ValueError(f"Need turns >= 1 and facts from 0 to {most}; got {turns} and {count}.")
    rng = random.Random(seed)
    numbers = iter(rng.sample(range(1000, 10_000), 3 * count))  # no value appears twice
    planted: dict[int, str] = {i * turns // count: "" for i in range(count)}
    questions = []

    def plant_after(turn: int, sentence: str) -> bool:
        free = [later for later in range(turn + 1, turns) if later not in planted]
        if free:
            planted[rng.choice(free)] = sentence
        return bool(free)

    chosen = rng.sample(phrases["fact"], count)
    for i, (turn, fact) in enumerate(zip(list(planted), chosen, strict=True)):
        value, new, other = (v.format(n=next(numbers)) for v in _three(rng, fact["values"]))
        planted[turn] = rng.choice(fact["say"]).format(value)
        question = Question(fact["ask"], (value,))
        if hard and i % 3 == 1:
            question = Question(fact["reworded"], (value,), kind="reworded")
        elif hard and i % 3 == 2 and "fix" in fact and plant_after(turn, fact["fix"].format(new)):
            question = Question(fact["ask"], (new,), stale=(value,), kind="corrected")
        if hard and "decoy" in fact:
            plant_after(turn, fact["decoy"].format(other))
        questions.append(question)
    if hard:
        direct = [q for q in questions if q.kind == "direct"]
        questions += [
            Question(f"{a.text} {b.text}", a.evidence + b.evidence, kind="two turns")
            for a, b in list(zip(direct, reversed(direct), strict=True))[: len(direct) // 3]
        ]
        questions += [Question(q, kind="no answer") for q in rng.sample(phrases["unanswerable"], 2)]

    messages: list[BaseMessage] = []
    for turn in range(turns):
        slots = {name: rng.choice(options) for name, options in phrases["slots"].items()}
        said, reply = (text.format(**slots) for text in rng.choice(phrases["exchanges"]))
        if turn in planted:
            said, reply = planted[turn], rng.choice(phrases["acknowledgements"])
        messages += [HumanMessage(said), AIMessage(reply)]
    return Conversation(f"support-{turns}-seed-{seed}", messages, questions)


def _three(rng: random.Random, values: list[str]) -> list[str]:
    return rng.sample(values, 3) if len(values) >= 3 else values * 3


@cache
def _phrases() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "phrases.toml").read_text("utf-8"))
