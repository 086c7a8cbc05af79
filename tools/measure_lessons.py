"""Time each lesson through papermill, beside a notebook that only imports, and print a table.

uv run python tools/measure_lessons.py
"""

import os
import tempfile
import time
from pathlib import Path
from statistics import median

import nbformat
import papermill

from memory_course.models.settings import OFFLINE_ENVIRONMENT

LESSONS = sorted((Path(__file__).resolve().parents[1] / "notebooks").glob("??_*.ipynb"))
IMPORTS = "from langchain.agents import create_agent\nimport matplotlib.pyplot"


def seconds(path: Path) -> float:
    started = time.perf_counter()
    papermill.execute_notebook(
        path, None, kernel_name="python3", language="python", cwd=path.parent, progress_bar=False
    )
    return time.perf_counter() - started


def main() -> None:
    os.environ.update(OFFLINE_ENVIRONMENT)
    with tempfile.TemporaryDirectory() as folder:
        bare = Path(folder) / "imports_only.ipynb"
        nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(IMPORTS)]), bare)
        paths = [bare, *LESSONS]
        rounds = [[seconds(path) for path in paths] for _ in range(3)]
    times = [median(column) for column in zip(*rounds, strict=True)]
    for path, taken in zip(paths, times, strict=True):
        print(f"| {path.stem} | {taken:.1f} |")
    print(f"The median lesson takes {median(times[1:]) / times[0]:.2f} times the imports alone.")


if __name__ == "__main__":
    main()
