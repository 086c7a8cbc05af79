"""The message that opens a tiered prompt: known facts and the running summary."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage, HumanMessage

from memory_course.memory.extraction import extract_facts
from memory_course.memory.facts import Facts
from memory_course.memory.summary import shorten
from memory_course.text.tokens import PER_MESSAGE, text_tokens
from memory_course.text.words import search_terms

FACTS_HEADING = "What I have told you before:"
SUMMARY_HEADING = "Summary of this chat:\n"


def notes(
    facts: Facts,
    summary: str,
    text: str,
    window: Sequence[BaseMessage],
    fact_tokens: int,
    summary_tokens: int,
) -> list[BaseMessage]:
    """One message with the facts that `window` does not show and the summary; or no message.

    Both come from the user's words, so they go in the user's role and not in the system's.
    """
    in_view: dict[str, str] = {}
    for message in window if facts.current else ():
        if message.type == "human":
            in_view |= extract_facts(message.text)
    lines = [
        f"\nMy {s} is {value}." for s, value in facts.current.items() if in_view.get(s) != value
    ]
    lines = _choose(lines, text, fact_tokens - PER_MESSAGE - text_tokens(FACTS_HEADING) - 1)
    room = summary_tokens - PER_MESSAGE - text_tokens(SUMMARY_HEADING)
    summary = shorten(facts.update_text(summary), int(room)) if room >= 10 else ""
    parts = [SUMMARY_HEADING + summary] * bool(summary)
    parts += [FACTS_HEADING + "".join(lines)] * bool(lines)
    return [HumanMessage("\n\n".join(parts))] if parts else []


def _choose(lines: list[str], text: str, room: float) -> list[str]:
    """All the lines if they fit. Otherwise those that `text` mentions, and then the newest."""
    if sum(map(text_tokens, lines)) <= room:
        return lines
    wanted = set(search_terms(text))
    chosen = set()
    for line in sorted(lines[::-1], key=lambda x: -len(wanted.intersection(search_terms(x)))):
        if text_tokens(line) <= room:
            chosen.add(line)
            room -= text_tokens(line)
    return [line for line in lines if line in chosen]
