"""Measure what the Assistant's prompts hold, and print Markdown tables.

uv run python tools/measure_recall.py                           # the synthetic support chat
uv run --extra embeddings python tools/measure_recall.py LOCOMO_FILE [--embeddings]
"""

import argparse
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import mean

from langchain_core.embeddings import Embeddings
from langchain_core.messages import AIMessage, BaseMessage

from memory_course import Assistant, count_tokens
from memory_course.evaluation.caching import reusable_prefix
from memory_course.evaluation.conversation import Conversation
from memory_course.evaluation.scenarios import SYSTEM_PROMPT, support_chat
from memory_course.evaluation.transcripts import read_conversations
from memory_course.memory.embeddings import OnnxEmbeddings
from memory_course.models import OfflineModel, Prompt
from memory_course.text.tokens import clip

LONG_SYSTEM_PROMPT = clip(f"{SYSTEM_PROMPT} " * 200, 1996)  # 2,000 tokens as a message


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def imported(chats: list[Conversation], tokens: int, embeddings: Embeddings | None) -> None:
    """Import each chat, then preview each question."""
    found: dict[str, list[bool]] = defaultdict(list)
    sizes = []
    options = {"model": OfflineModel(), "system_prompt": "", "memory_tokens": tokens}
    with Assistant("sqlite://", embeddings=embeddings, **options) as bot:
        for user, chat in enumerate(chats):
            bot.import_messages(str(user), "t", chat.messages)
            for question in chat.questions:
                memory = Prompt(bot.preview(str(user), "t", question.text)[:-1])
                sizes.append(memory.tokens)
                for kind in ("all", question.kind):
                    found[kind].append(question.found_in(memory.text))
    shares = ", ".join(f"{kind} {mean(found[kind]):.1%}" for kind in sorted(found))
    row(f"{tokens:,}", "yes" if embeddings else "no", f"{mean(sizes):,.0f}", len(sizes), shares)


def replayed(name: str, hard: bool = False, ending: str = "") -> None:
    """Replay 20 chats of 200 turns with their recorded replies, then preview each question."""
    largest, reuse, found = 0, [], []
    for seed in range(100, 120):
        chat, prompts = support_chat(200, seed, hard=hard), []
        model = Recorded(responses=[turn[1].text for turn in chat.turns])
        options = {"summary_model": OfflineModel(), "system_prompt": LONG_SYSTEM_PROMPT}
        with Assistant("sqlite://", model=model, **options) as bot:
            for question, _ in chat.turns:
                prompts.append(bot.preview("u", "t", question.text + ending))
                bot.reply("u", "t", question.text + ending)
            for asked in (q for q in chat.questions if q.evidence):
                found.append(asked.found_in(Prompt(bot.preview("u", "t", asked.text)[:-1]).text))
        largest = max(largest, *(count_tokens(prompt[:-1]) for prompt in prompts))
        shared = sum(reusable_prefix(*pair) for pair in pairwise(prompts))
        reuse.append(shared / sum(map(count_tokens, prompts)))
    row(name, f"{largest:,}", f"{mean(reuse):.1%} ({min(reuse):.1%})", f"{mean(found):.1%}")


class Recorded(OfflineModel):
    """Gives the recorded replies in order, to questions too."""

    def _compose(self, messages: list[BaseMessage], *options: object) -> AIMessage:
        return AIMessage(self._call(messages))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", nargs="?", type=Path)
    parser.add_argument("--embeddings", action="store_true")
    arguments = parser.parse_args()
    if arguments.locomo:
        chats = read_conversations(arguments.locomo)
        row("Budget", "Embeddings", "Mean tokens used", "Questions", "Recall")
        for tokens in (1000, 2000, 5000):
            imported(chats, tokens, OnnxEmbeddings() if arguments.embeddings else None)
    else:
        row("Chat", "Largest prompt", "Reusable prefix (worst chat)", "Recall")
        replayed("plain")
        replayed("hard", hard=True)
        replayed("a question on every turn", ending=" What should I do next?")


if __name__ == "__main__":
    main()
