"""Printing other people's text, which must not steer the terminal or fail in its encoding."""

import re
import sys
from collections.abc import Iterable

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def write(text: str) -> None:
    """Print `text` at once, with its own line breaks and tabs, and none added."""
    encoding = sys.stdout.encoding or "utf-8"
    print(_CONTROL.sub("?", text).encode(encoding, "replace").decode(encoding), end="", flush=True)


def show(lines: Iterable[str]) -> None:
    """Print each of `lines` on one line."""
    for line in lines:
        write(f"{one_line(line)}\n")


def one_line(text: str) -> str:
    """Replace control characters, and the stand-ins for undecodable bytes in a file's name."""
    return _CONTROL.sub("?", text.replace("\n", " ").replace("\t", "?"))
