"""Builds the zip file that Gradescope makes its container from."""

import json
import re
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from autograder.course import layout, settings
from autograder.course.settings import Options
from autograder.errors import CourseError
from autograder.gradescope import choices
from autograder.gradescope.choices import Visibility
from autograder.grading import catalog
from autograder.handout.supporting import read_handout

_SETUP = """\
#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
[ -f requirements.txt ] || cd source

# The base image's Python may be too old, so uv fetches the one that built this archive.
apt-get update
apt-get install -y python3-venv
python3 -m venv ../installer
../installer/bin/pip install uv
../installer/bin/uv venv --python {python} ../venv
# PyTorch's CPU build is gigabytes smaller than the default one, and needs less memory.
../installer/bin/uv pip install --python ../venv --torch-backend cpu --compile-bytecode \\
    --requirement requirements.txt
"""

_RUN = """\
#!/usr/bin/env bash
set -euo pipefail
root="$(cd "$(dirname "$0")" && pwd)"
export PATH="$root/venv/bin:$PATH" PYTHONPATH="$root/source/packages" OMP_NUM_THREADS=1
cd "$root/source/course"
exec python3 -m autograder.gradescope.runner "$root"
"""


def build(course: Path, name: str, visibility: Visibility, target: Path) -> None:
    if name not in (known := catalog.names(course)):
        raise CourseError(f"{name!r} has no graders; these do: {', '.join(known)}")
    if catalog.course_file(name, course):
        catalog.load(name, course)  # to report an error now, not on Gradescope
    if not layout.student_notebook(name, course).is_file():
        raise CourseError(f"{name} is not released here: run `nbgrader generate_assignment {name}`")
    options = Options.of_course(course)  # the other settings are about this machine
    carried = asdict(options.limits) | {"line_search": options.line_search}
    chosen = {"assignment": name, "visibility": visibility, "settings": carried}
    texts = {
        "setup.sh": _SETUP.format(python="{}.{}".format(*sys.version_info)),
        "run_autograder": _RUN,
        "requirements.txt": "".join(f"{pin}\n" for pin in _pins()),
        choices.FILE_NAME: json.dumps(chosen | {"format": choices.FORMAT}, indent=1),
    }
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file_name, text in texts.items():
            info = zipfile.ZipInfo(file_name)
            info.create_system = 3  # Unix, so that the mode counts also when built on Windows
            info.external_attr = (0o100755 if text.startswith("#!") else 0o100644) << 16
            archive.writestr(info, text)
        for path, place in _course_files(course, name):
            archive.write(path, "course" / place)
        for package in layout.PACKAGE_NAMES:
            for path in sorted((layout.PACKAGES / package).rglob("*")):
                if path.is_file() and "__pycache__" not in path.parts:
                    archive.write(path, Path("packages", path.relative_to(layout.PACKAGES)))


def _course_files(course: Path, assignment: str) -> Iterator[tuple[Path, Path]]:
    """Yield each file with its place in the archive's course."""
    for path in (*course.glob(settings.FILE_NAME), catalog.course_file(assignment, course)):
        if path:
            yield path, path.relative_to(course)
    notebook = layout.student_notebook(assignment, course)
    # Choose the supporting files here: telling them from answers needs solutions/.
    for name in (notebook.name, *read_handout(assignment, course).files()):
        yield notebook.parent / name, layout.usual_folder(assignment) / name


def _pins() -> Iterator[str]:
    """Pin what is installed here, so that Gradescope grades as this machine does."""
    for requirement in metadata.requires("rlcourse") or ():
        if "extra ==" in requirement:
            continue
        name = re.split(r"[^\w.-]", requirement)[0]
        try:
            yield f"{name}=={metadata.version(name).partition('+')[0]}"
        except metadata.PackageNotFoundError:  # it is for another system than this one
            yield requirement
