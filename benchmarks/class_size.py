"""The time and the peak memory of each step of a term, as the class grows. Needs Linux.

`python benchmarks/class_size.py [--search] 100 1000`. Each synthetic submission differs from all
others, and every other one has a known mistake. With --search those have the bugs in blind/,
of which some need the search for the line.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
import zipfile
from collections.abc import Iterator
from pathlib import Path

from autograder.grading import catalog
from autograder.starter import new_course, synthetic

NAME = "02_nstep"
STEPS = [
    ("import", NAME, "canvas.zip"),
    ("autograde", NAME, "--jobs=2"),  # writes the feedback too
    ("report", NAME),
    ("export", NAME, "--into", "in.csv", "--output", "out.csv"),
]


def measure(folder: Path, arguments: tuple[str, ...]) -> str:
    """The time is what one waits, and the memory is that of the largest process."""
    command, start = [sys.executable, "-m", "autograder", *arguments], time.monotonic()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return f"{time.monotonic() - start:.1f} s, {usage.ru_maxrss >> 10} MiB"


def wrong_notebooks(search: bool) -> Iterator[str]:
    if not search:
        yield from (synthetic.solved_notebook(NAME, [m]) for m in catalog.load(NAME).mistakes[::8])
        return
    blind = tomllib.loads((Path(__file__).with_name("blind") / f"{NAME}.toml").read_text("utf-8"))
    for answer in blind["answers"]:
        notebook = json.loads(synthetic.solved_notebook(NAME))
        for cell in notebook["cells"]:
            if source := blind["styles"][answer["style"]].get(cell["id"]):
                for old, new in (edit for bug in answer["bugs"] for edit in bug["edits"]):
                    source = source.replace(old, new)
                cell["source"] = source
        yield json.dumps(notebook)


def write_download(folder: Path, size: int, search: bool) -> None:
    right = synthetic.solved_notebook(NAME)
    notebooks = [notebook for wrong in wrong_notebooks(search) for notebook in (right, wrong)]
    students = range(1000, 1000 + size)
    with zipfile.ZipFile(folder / "canvas.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for student in students:
            text = notebooks[student % len(notebooks)]
            text = text.replace("def td_", f"x = {student}\\ndef td_")
            archive.writestr(f"synthetic_{student}_1_{NAME}.ipynb", text)
    rows = "".join(f"synthetic,{student},A,\n" for student in students)
    (folder / "in.csv").write_text(f"Student,ID,Section,{NAME} (1)\n{rows}", encoding="utf-8")


def main(sizes: list[int], search: bool) -> None:
    print(f"| submissions | {' | '.join(step[0] for step in STEPS)} |\n|---|---|---|---|---|")
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            new_course.create(folder := Path(scratch))
            write_download(folder, size, search)
            figures = [measure(folder, step) for step in STEPS]
        print(f"| {size:,} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:] if size != "--search"]
    main(sizes or [100, 1000], "--search" in sys.argv)
