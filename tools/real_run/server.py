"""Serving the small model on loopback, from an environment that is not the course's."""

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

NAME = "HuggingFaceTB/SmolLM2-360M-Instruct"
PACKAGES = ["torch==2.13.0", "transformers[serving]==5.27.1", "pillow", "requests"]
SCRIPTS = "Scripts" if sys.platform == "win32" else "bin"
START_SECONDS = 1800  # the first start downloads the model


def make_environment(folder: Path) -> Path:
    """Install the server in `folder`, unless an earlier run finished doing so."""
    receipt = folder / "installed.txt"
    if not (receipt.exists() and receipt.read_text("utf-8").split() == PACKAGES):
        print(f"Installing {', '.join(PACKAGES)} in {folder}", file=sys.stderr)
        for command in (
            [sys.executable, "-m", "venv", folder],
            [folder / SCRIPTS / "python", "-m", "pip", "install", *PACKAGES],
        ):
            if subprocess.run(command, stdout=sys.stderr).returncode:
                sys.exit("The install failed. Make an environment, and name it with --environment.")
        receipt.write_text("\n".join(PACKAGES), "utf-8")
    return folder


def transformers_in(environment: Path) -> str:
    """The path of the `transformers` command in a virtual environment."""
    program = shutil.which("transformers", path=environment / SCRIPTS)
    if not program:
        sys.exit(f"{environment} has no transformers command. It needs: {' '.join(PACKAGES)}")
    return program


@contextmanager
def serve(program: list[str], log: Path) -> Iterator[str]:
    """Start the server on a free port and yield its address. It is stopped whatever happens."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = ["--dtype", "float32", "--device", "cpu", "--host", "127.0.0.1", "--port", str(port)]
    print(f"Starting {NAME}. Its log is {log}", file=sys.stderr)
    with log.open("wb") as output:
        server = subprocess.Popen([*program, "serve", NAME, *options], stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _is_up(f"http://127.0.0.1:{port}/health"):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"The server did not start. See {log}")
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()  # it has nothing to save, and a polite stop waits for the reply in hand
        server.wait()


def _is_up(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False
