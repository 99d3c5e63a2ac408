"""What one more correct submission costs, from submitted/ to packed feedback. Needs Linux.

`python benchmarks/grading.py [NAME...]`. Each figure is processor time, as a difference between a
larger and a smaller class, so start-up is left out. No two submissions have the same code.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from autograder.course import layout
from autograder.grading import catalog
from autograder.starter import new_course, synthetic

EXECUTE = """
import sys, nbformat
from nbgrader.preprocessors import Execute
for path in sys.argv[1:]:
    Execute(skip_cells_with_tag="experiment").preprocess(nbformat.read(path, 4), {})
"""


def hand_in(folder: Path, name: str, count: int) -> list[str]:
    solved = synthetic.solved_notebook(name)
    texts = (solved.replace("import ", "import " + " " * number) for number in range(count))
    return [str(synthetic.hand_in(folder, f"synthetic-{n}", name, t)) for n, t in enumerate(texts)]


def seconds(folder: Path, commands: list[list[str]]) -> float:
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for arguments in commands:
        subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start


def marginal(
    empty: Path, name: str, sizes: tuple[int, int], commands: Callable[[list[str]], list[list[str]]]
) -> float:
    spent = []
    for size in sizes:
        folder = shutil.copytree(empty, empty.with_name("course"))
        spent.append(seconds(folder, commands(hand_in(folder, name, size))))
        shutil.rmtree(folder)
    return (spent[1] - spent[0]) / (sizes[1] - sizes[0])


def compare(empty: Path, name: str) -> None:
    autograde = ["-m", "autograder", "autograde", name, "--jobs=1"]
    export = ["-m", "autograder", "export", name, "--output=grades.csv"]
    baseline = marginal(empty, name, (0, 3), lambda files: [["-c", EXECUTE, *files]])
    ours = marginal(empty, name, (1, 41), lambda _: [autograde, export])
    print(f"| {name} | {baseline:.1f} | {ours:.2f} | {baseline / ours:.1f} |", flush=True)


def main(names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        new_course.create(empty := Path(scratch, "empty"))
        shutil.copytree(layout.PACKAGES / "student_kit", empty / "student_kit")  # for the kernel
        print("| seconds | Execute | autograde and export | ratio |\n|---|---|---|---|")
        for name in names:
            compare(empty, name)


if __name__ == "__main__":
    main(sys.argv[1:] or list(catalog.names()))
