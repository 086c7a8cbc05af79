"""Showing an expected error or a warning in a line or two, with no traceback or file path."""

import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def expect_error(kind: type[BaseException]) -> Iterator[None]:
    """Print the error that the block raises. The cell fails if it raises none, or another kind."""
    try:
        yield
    except kind as error:
        _say(type(error), error)
    else:
        raise AssertionError(f"Expected {kind.__name__}, but nothing was raised.")


def warn_once() -> None:
    """From now on, print each distinct warning the first time it occurs. None is hidden."""
    seen: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *where: object, **_: object) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            _say(category, message)

    warnings.showwarning = show


def _say(kind: type, message: object) -> None:
    text = f"{kind.__name__}: {message}"
    print(
        textwrap.fill(
            text, 96, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    )
