"""Choosing the model: offline, unless a setting names a live one. A key alone changes nothing."""

from langchain_core.language_models import BaseChatModel

from memory_course.models.live import live_model
from memory_course.models.offline import OfflineModel
from memory_course.models.settings import MODEL, SUMMARY_MODEL, setting


def get_model() -> BaseChatModel:
    """A new `OfflineModel`, or the model that `MEMORY_COURSE_MODEL` names as `provider:model`."""
    name = setting(MODEL)
    return live_model(name, MODEL) if name else OfflineModel()


def get_summary_model() -> BaseChatModel:
    """The model for summaries: `MEMORY_COURSE_SUMMARY_MODEL` in live mode, else `get_model()`."""
    name = setting(MODEL) and setting(SUMMARY_MODEL)
    return live_model(name, SUMMARY_MODEL) if name else get_model()


def describe_model(model: BaseChatModel) -> str:
    """One line that says which model this is."""
    if isinstance(model, OfflineModel):
        return "Model: offline (no key, no network, no cost)"
    name = getattr(model, "model_name", None) or getattr(model, "model", "")
    return f"Model: {name} through {type(model).__name__} (live: calls may cost money)"
