"""Real worker processes for the lessons, which run functions written in a notebook.

Code travels to a worker, but variables do not: a function takes along the imports and the other
functions that it names, and gets its data as arguments. A worker ends when it is stopped, when a
notebook cell fails, and when the process that started it ends, even if that one is killed.
"""

import dis
import inspect
import io
import multiprocessing
import os
import pickle
import signal
import socket
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from types import CodeType, ModuleType
from typing import Any, Self, TypeVar

from langchain_core.callbacks import BaseCallbackHandler

from memory_course.models import OfflineModel, Prompt, PromptRecorder

T = TypeVar("T")
Service = Callable[..., Generator[Any, None, None]]  # yields a web app, then closes what it opened

PATIENCE = 90  # seconds to wait for a worker; most of a first call goes on imports


class Worker:
    """Another Python process. It starts on first use, and starts afresh if used after `stop`."""

    def __init__(self) -> None:
        self._running = ExitStack()
        self._pipe: Any = None
        self.url = ""  # where its service listens, once `deploy` has given it one

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def call(self, function: Callable[..., T], *args: object) -> T:
        """Run `function(*args)` in the worker. Its result, error and warnings come back here."""
        self._send(function, args)
        result: T = self._receive()
        return result

    def stop(self) -> None:
        """Kill the process, as a crash would: it gets no chance to save anything."""
        self._running.close()
        self._pipe = None

    def last_prompt(self) -> Prompt:
        """The newest prompt that reached a `worker_model` in this worker."""
        return self.call(_last_prompt)

    @contextmanager
    def thinking(self, request: Callable[..., T], *args: object) -> Iterator[Future[T]]:
        """Start `request(*args)`, and hold the model call that it causes until the block ends.

        This stands in for a slow model, so that two turns overlap in the same way on every run.
        """
        self.call(_hold_next_call)
        with ThreadPoolExecutor(1) as background:
            pending = background.submit(request, *args)
            try:
                while not self.call(_is_held):
                    if pending.done():
                        raise RuntimeError(
                            f"The request never reached this worker's model: {pending.result()!r}"
                        )
                yield pending
            finally:
                if self._pipe:
                    self.call(_release)
            pending.result()

    def _send(self, function: Callable[..., object], args: tuple[object, ...]) -> None:
        job = io.BytesIO()
        _CodePickler(job).dump((function, args))
        if not self._pipe:
            self._start()
        with self._listening():
            self._pipe.send_bytes(job.getvalue())

    def _receive(self) -> Any:
        with self._listening():
            if not self._pipe.poll(PATIENCE):
                raise TimeoutError(f"The worker did not answer within {PATIENCE} seconds.")
            result, error, raised = self._pipe.recv()
        for text, category in raised:
            warnings.warn(text, category, stacklevel=3)
        if error:
            raise error
        return result

    @contextmanager
    def _listening(self) -> Iterator[None]:
        """Stop the worker if an exchange is cut short, or its late answer would go to the next."""
        try:
            yield
        except BaseException as error:
            self.stop()
            if isinstance(error, EOFError | ConnectionError):
                raise RuntimeError("The worker process ended without answering.") from error
            raise

    def _start(self) -> None:
        from IPython.core.getipython import get_ipython

        context = multiprocessing.get_context("spawn")  # a fork would inherit our variables
        self._pipe, theirs = context.Pipe()
        self._running.enter_context(self._pipe)
        process = context.Process(target=_obey, args=(theirs,), daemon=True)
        with theirs:
            process.start()
        self._running.callback(process.join)
        self._running.callback(process.kill)
        if shell := get_ipython():
            shell.events.register("post_run_cell", self._stop_if_failed)
            self._running.callback(shell.events.unregister, "post_run_cell", self._stop_if_failed)

    def _stop_if_failed(self, cell: Any) -> None:
        if cell and not cell.success:
            self.stop()


def deploy(workers: list[Worker], service: Service, *args: object) -> None:
    """Have every worker serve the app that `service(*args)` yields, in place of its last one.

    Each listens on a free loopback port, at its `url`. They load side by side, and are reused,
    because starting Python and importing LangChain takes seconds. If one fails, all are stopped.
    """
    try:
        for worker in workers:
            worker._send(_serve, (service, args))
        for worker in workers:
            worker.url = worker._receive()
    except BaseException:
        for worker in workers:
            worker.stop()
        raise


def worker_model() -> OfflineModel:
    """An offline model for a service, which `Worker.last_prompt` and `Worker.thinking` watch."""
    return OfflineModel(callbacks=[_sent, _brake])


class _CodePickler(pickle.Pickler):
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


# Everything below runs inside a worker.


class _Brake(BaseCallbackHandler):
    """When armed, holds one model call until it is released."""

    def __init__(self) -> None:
        self.armed = False
        self.held, self.released = threading.Event(), threading.Event()

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        if self.armed:
            self.armed = False
            self.held.set()
            self.released.wait()


_sent, _brake = PromptRecorder(), _Brake()
_namespace: dict[str, Any] = {"__name__": "notebook"}
_sources: dict[str, str] = {}
_service = ExitStack()
_app: Any = None


def _obey(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the notebook decides what an interrupt stops
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    while True:
        try:
            job = pipe.recv_bytes()
        except (EOFError, ConnectionError):
            return
        result = failure = None
        with warnings.catch_warnings(record=True) as raised:
            try:
                function, args = pickle.loads(job)
                result = function(*args)
            except Exception as error:
                error.add_note(f"In the worker:\n{traceback.format_exc()}")
                failure = error
        pipe.send((result, failure, [(str(each.message), each.category) for each in raised]))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _define(name: str, source: str, used: dict[str, object]) -> object:
    _namespace.update(used)
    if _sources.get(name) != source:  # defining it again would empty its `@cache`
        exec(compile(source, f"<{name}>", "exec"), _namespace)
        _sources[name] = source
    return _namespace[name]


def _serve(service: Service, args: tuple[object, ...]) -> str:
    global _app
    _service.close()
    _sent.prompts.clear()
    _app = _service.enter_context(contextmanager(service)(*args))
    return _listen()


@cache
def _listen() -> str:
    """Start this worker's one web server, which passes each request to the newest app."""
    import uvicorn

    async def newest_app(scope: object, receive: object, send: object) -> None:
        await _app(scope, receive, send)

    # Port 0 asks for any free port. A request that comes before uvicorn is ready waits there.
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    server = uvicorn.Server(
        uvicorn.Config(newest_app, log_level="warning", lifespan="off", ws="none")
    )
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    return url


def _last_prompt() -> Prompt:
    return _sent.last


def _hold_next_call() -> None:
    _brake.held.clear()
    _brake.released.clear()
    _brake.armed = True


def _is_held() -> bool:
    return _brake.held.wait(0.1)


def _release() -> None:
    time.sleep(0.02)  # checkpoints are ordered by the clock, which on Windows ticks every 16 ms
    _brake.armed = False
    _brake.released.set()
