"""Decides what a handout holds."""

from collections.abc import Sequence
from pathlib import Path

import jinja2
from nbformat.v4 import new_markdown_cell

from autograder.course import layout
from autograder.errors import CourseError
from autograder.handout import kit, links, notebooks, supporting
from student_kit.checks.kit_version import VERSION
from student_kit.checks.packages import PACKAGES

GUIDE = "README.md"

# As pip knows them, and as conda-forge does where that differs.
_REQUIREMENTS = {
    "cloudpickle": "",
    "gymnasium>=1.1,<2": "",
    "ipywidgets": "",
    "jinja2>=3.1": "",
    "jupyterlab>=4": "",
    "matplotlib>=3.8": "matplotlib-base>=3.8",
    "numpy>=2.0": "",
    "torch>=2.6": "pytorch-cpu>=2.6",
    "tqdm>=4.66": "",
}
_TEMPLATES = jinja2.Environment(  # for Markdown, TOML and YAML, so nothing is escaped
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def available(course: Path) -> list[str]:
    """Return the assignments that have a student's notebook and a self-check."""
    folders = course / layout.ASSIGNMENTS, layout.release_folder(course)
    return sorted(
        name
        for name in {path.name for folder in folders for path in folder.glob("*")}
        if layout.student_notebook(name, course).is_file()
        and kit.examples_file(name, course).is_file()
    )


def choose(asked: Sequence[str], course: Path) -> list[str]:
    known = available(course)
    if not known:
        raise CourseError(f"{course / layout.ASSIGNMENTS} holds no notebook: run `rlcourse build`")
    for name in asked:
        if name not in known:
            raise CourseError(f"there is no assignment {name!r}; there are: {', '.join(known)}")
    return sorted(set(asked)) or known


def handout_files(
    assignments: Sequence[str], course: Path, repository: str | None = None
) -> dict[str, bytes]:
    badges = {name: links.badge(repository, name) for name in assignments if repository is not None}
    files = kit.kit_files(assignments, course)
    titles = {}
    for name in assignments:
        notebook = notebooks.released(name, course)
        titles[name] = notebooks.title(notebook).replace("|", r"\|") or name
        if badges:
            notebook.cells.insert(0, new_markdown_cell(badges[name], id="open-in-colab"))
        files[f"{name}.ipynb"] = notebooks.to_bytes(notebook)
        single = notebooks.for_colab(notebook, name, course)
        files[f"{links.COLAB_FOLDER}/{name}.ipynb"] = notebooks.to_bytes(single)

    facts = {"titles": titles, "badges": badges, "version": VERSION, "requirements": _REQUIREMENTS}
    for target in (GUIDE, "pyproject.toml", "environment.yml"):
        files[target] = (
            _TEMPLATES.get_template(f"{target}.jinja").render(facts, packages=PACKAGES).encode()
        )
    for name in assignments:
        for target, data in supporting.beside(layout.student_notebook(name, course)):
            if files.setdefault(target, data) != data:
                raise CourseError(f"{name} brings a file {target}, and the handout has another")
    return files
