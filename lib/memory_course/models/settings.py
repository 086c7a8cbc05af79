"""The course's settings, from the environment or a `.env` file."""

import io
import os
from pathlib import Path

from dotenv import find_dotenv, load_dotenv

from memory_course.text.files import read_text

MODEL = "MEMORY_COURSE_MODEL"
SUMMARY_MODEL = "MEMORY_COURSE_SUMMARY_MODEL"
OFFLINE = "offline"

# Laid over the environment, these keep a child process offline whatever `.env` says.
OFFLINE_ENVIRONMENT = {
    MODEL: OFFLINE,
    SUMMARY_MODEL: OFFLINE,
    "MEMORY_COURSE_EMBEDDINGS": OFFLINE,
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
}


def load_settings() -> Path | None:
    """Load the nearest `.env` in this folder or above it. The environment wins over the file."""
    found = find_dotenv(usecwd=True)
    if not found:
        return None
    load_dotenv(stream=io.StringIO(read_text(Path(found)), newline=None))
    return Path(found)


def setting(name: str) -> str:
    """A setting's value, or an empty string if it is unset or `offline`."""
    load_settings()
    value = os.environ.get(name, "").strip()
    return "" if value.lower() == OFFLINE else value
