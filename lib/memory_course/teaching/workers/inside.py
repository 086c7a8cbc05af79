"""What runs inside a worker process."""

import os
import pickle
import signal
import socket
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from memory_course.models import OfflineModel, Prompt, PromptRecorder

Service = Callable[..., Generator[Any, None, None]]  # yields a web app, then closes what it opened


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
_service = ExitStack()
_app: Any = None


def obey(pipe: Any, lifeline: Any) -> None:
    """Run each job that `pipe` brings, until the other end of `lifeline` closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the notebook decides what an interrupt stops
    threading.Thread(target=_exit_with_parent, args=[lifeline], daemon=True).start()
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


def _exit_with_parent(lifeline: Any) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv()  # nothing is ever sent
    os._exit(1)


def serve(service: Service, args: tuple[object, ...]) -> str:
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


def last_prompt() -> Prompt:
    return _sent.last


def hold_next_call() -> None:
    _brake.held.clear()
    _brake.released.clear()
    _brake.armed = True


def is_held() -> bool:
    return _brake.held.wait(0.1)


def release() -> None:
    time.sleep(0.02)  # checkpoints are ordered by the clock, which on Windows ticks every 16 ms
    _brake.armed = False
    _brake.released.set()


def worker_model() -> OfflineModel:
    """An offline model for a service, which `Worker.last_prompt` and `Worker.thinking` watch."""
    return OfflineModel(callbacks=[_sent, _brake])
