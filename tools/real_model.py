"""Run the course against a small real model on this machine, and print the results as Markdown.

uv run python tools/real_model.py          # every lesson, the probes and the token comparison
uv run python tools/real_model.py 03 04    # only lessons whose names start so

It needs no key. The saved notebooks are left alone: executed copies go to build/real-model/.
"""

import argparse
import os
import signal
import sys
from pathlib import Path

from real_run import lessons, probes, token_error
from real_run.server import NAME, make_environment, serve, transformers_in

from memory_course.models import get_model
from memory_course.models.settings import MODEL, OFFLINE_ENVIRONMENT, SUMMARY_MODEL

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build" / "real-model"
PARTS = ["lessons", "probes", "tokens"]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("prefixes", nargs="*", metavar="PREFIX", help="such as 04")
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part alone")
    parser.add_argument(
        "--environment",
        type=Path,
        metavar="FOLDER",
        help="a virtual environment that has transformers[serving] and torch (default: make one)",
    )
    arguments = parser.parse_args()
    parts = arguments.only or PARTS
    chosen = set()
    for prefix in arguments.prefixes or [""]:
        found = [p for p in (ROOT / "notebooks").glob("[0-9]*.ipynb") if p.name.startswith(prefix)]
        if not found:
            parser.error(f"no lesson's name starts with {prefix!r}")
        chosen.update(found)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # unwind, so that the server stops
    BUILD.mkdir(parents=True, exist_ok=True)
    environment = arguments.environment or make_environment(BUILD / "environment")
    failed = False
    with serve([transformers_in(environment)], BUILD / "server.log") as address:
        # These override all that the user has set, so no call can reach a paid model.
        os.environ.update(OFFLINE_ENVIRONMENT, OPENAI_BASE_URL=address, OPENAI_API_KEY="unused")
        os.environ[MODEL] = os.environ[SUMMARY_MODEL] = f"openai:{NAME}"
        if "lessons" in parts:
            rows = [lessons.run(path, BUILD, address) for path in sorted(chosen)]
            failed = any(row["Result"] != lessons.PASSED for row in rows)
            print_table("Calls and tokens", [*rows, lessons.total(rows)])
        if "probes" in parts:
            counts, replies = probes.compare(get_model())
            print_table("Probes", counts)
            print_table("Replies to the first customer", replies)
        if "tokens" in parts:
            print_table("Token counts", token_error.compare(get_model()))
    return 1 if failed else 0


def print_table(title: str, rows: list[dict[str, object]]) -> None:
    """Print `rows` as Markdown. A reply stays text, whatever marks it holds."""

    def cell(value: object) -> str:
        text = f"{value:,}" if isinstance(value, int) else " ".join(str(value).split())
        return "".join(f"\\{c}" if c in "\\|<[*`" else c for c in text)

    print(f"\n## {title}\n")
    for line in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print(f"| {' | '.join(map(cell, line))} |", flush=True)


if __name__ == "__main__":
    sys.exit(main())
