"""Reading a text file that a person saved."""

from pathlib import Path


def read_text(path: Path) -> str:
    """Decode UTF-8, anything with a byte-order mark, or Windows-1252."""
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    return decoded.unicode_markup or ""
