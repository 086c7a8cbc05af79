"""Sending a notebook's functions to another process."""

import dis
import inspect
import pickle
from importlib import import_module
from types import CodeType, ModuleType
from typing import Any

# What has arrived, in the receiving process.
_namespace: dict[str, Any] = {"__name__": "notebook"}
_sources: dict[str, str] = {}


class CodePickler(pickle.Pickler):
    """Pickle sends a function by name. One from a notebook has no module, so send its source."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return import_module, (value.__name__,)
        function = inspect.unwrap(value) if inspect.isroutine(value) else None
        if not inspect.isfunction(function) or "__file__" in function.__globals__:
            return NotImplemented
        name, notebook = function.__qualname__, function.__globals__
        if not name.isidentifier():
            raise TypeError(f"A worker cannot run {name}: define it with def, outside any other.")
        source = inspect.getsource(function)
        names = _names(compile(source, name, "exec")) & notebook.keys() - {name, "__name__"}
        for used in sorted(names):
            if not (callable(notebook[used]) or isinstance(notebook[used], ModuleType)):
                raise TypeError(
                    f"{name} uses the notebook's variable {used}. "
                    "Processes share no variables: pass it as an argument."
                )
        return _define, (name, source, {used: notebook[used] for used in names})


def _names(code: CodeType) -> set[str]:
    """The global names that `code` reads."""
    reads = ("LOAD_GLOBAL", "LOAD_NAME")
    own = {step.argval for step in dis.get_instructions(code) if step.opname in reads}
    return own.union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _define(name: str, source: str, used: dict[str, object]) -> object:
    _namespace.update(used)
    if _sources.get(name) != source:  # defining it again would empty its `@cache`
        exec(compile(source, f"<{name}>", "exec"), _namespace)
        _sources[name] = source
    return _namespace[name]
