"""Running a lesson in live mode, and counting what it asks of the model."""

import os
import sys
from pathlib import Path
from unittest import mock

import papermill

from real_run.meter import meter

PASSED = "passed"
COUNTS = ["Calls", "Prompt tokens", "Reply tokens"]


def run(lesson: Path, folder: Path, address: str) -> dict[str, object]:
    """Execute `lesson` into `folder`, and return its row of the table. A failure is a result."""
    print(f"Running {lesson.name}", file=sys.stderr)
    result = PASSED
    with meter(address) as (metered, usages), mock.patch.dict(os.environ, OPENAI_BASE_URL=metered):
        try:
            papermill.execute_notebook(
                lesson,
                folder / lesson.name,
                kernel_name="python3",
                cwd=lesson.parent,
                progress_bar=False,
            )
        except papermill.PapermillExecutionError as error:
            result = f"{error.ename} in cell {error.exec_count}"
            print(f"{result}: {error.evalue}\nSee {folder / lesson.name}", file=sys.stderr)
    return {
        "Lesson": lesson.stem,
        "Calls": len(usages),
        "Prompt tokens": sum(usage.get("prompt_tokens", 0) for usage in usages),
        "Reply tokens": sum(usage.get("completion_tokens", 0) for usage in usages),
        "Result": result,
    }


def total(rows: list[dict[str, object]]) -> dict[str, object]:
    """The last row of the table."""
    passed = sum(row["Result"] == PASSED for row in rows)
    sums = {name: sum(row[name] for row in rows) for name in COUNTS}
    return {"Lesson": "Total", **sums, "Result": f"{passed} of {len(rows)} passed"}
