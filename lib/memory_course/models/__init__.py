"""The offline model, choosing between it and a live one, and recording what a model is sent."""

from memory_course.models.choose import describe_model, get_model, get_summary_model
from memory_course.models.offline import OfflineModel
from memory_course.models.recorder import Prompt, PromptRecorder, record

__all__ = [
    "OfflineModel",
    "Prompt",
    "PromptRecorder",
    "describe_model",
    "get_model",
    "get_summary_model",
    "record",
]
