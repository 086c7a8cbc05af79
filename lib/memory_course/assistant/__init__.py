"""The finished bot, and where it keeps things."""

from memory_course.assistant.bot import Assistant
from memory_course.assistant.database import StorageError
from memory_course.assistant.middleware import Turn

__all__ = ["Assistant", "StorageError", "Turn"]
