"""Time the Assistant with an instant model, and print Markdown tables. It takes a few minutes.

uv run python tools/measure_speed.py
uv run --extra postgres python tools/measure_speed.py --postgres URL   # works in scratch schemas

Every ratio is of medians whose samples alternate, so that both sides meet the same noise.
"""

import argparse
import asyncio
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.sqlite import SqliteSaver
from sqlalchemy import make_url

from memory_course import Assistant
from memory_course.evaluation.scenarios import support_chat
from memory_course.models import OfflineModel

CHAT = support_chat(10_200, seed=7).messages
SAID = [message.text for message in CHAT[::2]]
SAMPLES = 100
Database = tuple[str, Callable[[], float]]  # a URL, and a function that gives its size in MB


def instant() -> FakeListChatModel:
    return FakeListChatModel(responses=[message.text for message in CHAT[1:400:2]])


def row(*cells: object) -> None:
    print("|", " | ".join(f"{c:,.1f}" if isinstance(c, float) else str(c) for c in cells), "|")


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - started)


def race(*runners: Callable[[str], object], start: int = 1000) -> list[float]:
    """The median time that each runner takes over the same messages."""
    texts = SAID[start : start + SAMPLES]
    times = [[milliseconds(partial(run, text)) for run in runners] for text in texts]
    return [median(column) for column in zip(*times, strict=True)]


@contextmanager
def sqlite() -> Iterator[Database]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield (
            f"sqlite:///{folder / 'chat.db'}",
            lambda: sum(file.stat().st_size for file in folder.iterdir()) / 1e6,
        )


@contextmanager
def postgres(url: str) -> Iterator[Database]:
    import psycopg

    schema = f"measure_{uuid4().hex}"
    size = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname=%s"
    inside = make_url(url).update_query_dict({"options": f"-csearch_path={schema}"})
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE SCHEMA {schema}")
        try:
            yield (
                inside.render_as_string(hide_password=False),
                lambda: float(admin.execute(size, [schema]).fetchall()[0][0]) / 1e6,
            )
        finally:
            admin.execute(f"DROP SCHEMA {schema} CASCADE")


def open_bot(url: str) -> Assistant:
    return Assistant(url, model=instant(), summary_model=OfflineModel())


def talk(url: str, start: int, end: int) -> None:
    with open_bot(url) as bot:
        for text in SAID[start:end]:
            bot.reply("u", "t", text)


def against_stock(url: str, our_size: float) -> None:
    config = {"configurable": {"thread_id": "t"}}
    with sqlite() as (stock_url, size), open_bot(url) as bot:
        with SqliteSaver.from_conn_string(stock_url.removeprefix("sqlite:///")) as saver:
            agent = create_agent(instant(), checkpointer=saver)
            for text in SAID[:1000]:
                agent.invoke({"messages": [text]}, config)
        row("Disk after 1,000 turns, MB: SqliteSaver, ours", size(), our_size, size() / our_size)
        with SqliteSaver.from_conn_string(stock_url.removeprefix("sqlite:///")) as saver:
            agent = create_agent(instant(), checkpointer=saver)
            stock, ours = race(
                lambda text: agent.invoke({"messages": [text]}, config),
                partial(bot.reply, "u", "t"),
            )
        row("Turn 1,000, ms: SqliteSaver, ours", stock, ours, stock / ours)


def operations(bot: Assistant, turns: int) -> dict[str, float]:
    """Time each method on the thread that `bot` has, which has about `turns` turns."""
    with asyncio.Runner() as loop:
        calls = {
            "reply": partial(bot.reply, "u", "t"),
            "stream": lambda text: list(bot.stream("u", "t", text)),
            "areply": lambda text: loop.run(bot.areply("u", "t", text)),
            "preview": partial(bot.preview, "u", "t"),
        }
        times = dict(zip(calls, race(*calls.values()), strict=True))
    times["transcript"] = milliseconds(lambda: bot.transcript("u", "t"))
    times["import_messages"] = milliseconds(
        lambda: bot.import_messages("v", "t", CHAT[: 2 * turns])
    )
    times["forget"] = milliseconds(lambda: bot.forget("v"))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL")
    server = parser.parse_args().postgres
    with ExitStack() as stack:
        made = [stack.enter_context(postgres(server) if server else sqlite()) for _ in range(4)]
        (usual, usual_size), (long, long_size), (alone, _), (crowded, _) = made
        row("Measure", "First", "Second", "Ratio")
        talk(usual, 0, 1000)
        talk(long, 0, 10_000)
        sizes = long_size(), usual_size()
        row("Disk, MB: 10,000 turns, 1,000 turns", *sizes, sizes[0] / sizes[1])
        against_stock(usual, sizes[1])
        bots = [stack.enter_context(open_bot(url)) for url in (long, usual, crowded, alone)]
        for user in range(10_000):
            bots[2].import_messages(str(user), "t", CHAT[user * 2 : user * 2 + 10])
        replies = [partial(bot.reply, "u", "t") for bot in bots]
        late, early, beside, by_itself = race(*replies)
        row("Turn 10,000, turn 1,000, ms", late, early, late / early)
        row("A short thread, ms: beside 10,000 users, alone", beside, by_itself, beside / by_itself)
        forgetting = [milliseconds(partial(bot.forget, "u")) for bot in bots[2:]]
        row("Forgetting it, ms: the same", *forgetting, forgetting[0] / forgetting[1])

        print()
        row("Method, ms", "1,000 turns", "10,000 turns")
        small, large = operations(bots[1], 1000), operations(bots[0], 10_000)
        for name in small:
            row(f"`{name}`", small[name], large[name])


if __name__ == "__main__":
    main()
