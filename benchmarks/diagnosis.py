"""How often the bugs in answers that were written blind are named or located, and at what cost.

python benchmarks/diagnosis.py [FOLDER] [--only KEY[:N,N]]... [--details FILE] [--costs-only]

docs/grading-the-grader.md gives the method and the format of the answers.
"""

import argparse
import json
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
import torch

from autograder.course import layout
from autograder.grading.grader import Grader
from autograder.intake.reading import read_notebook
from autograder.intake.submission import Submission, notebook_code

COLUMNS = ["bugs", "no cost", "named", "located", "hinted", "missed", "wrong name", "wrong line"]
COSTS = ["bugs", "do not run", "no cost", "over a quarter", "of those, do not run", "flagged"]
COSTS += ["over a quarter without follow-through"]


def submission(grader: Grader, style: dict[str, str], bugs: list[dict[str, Any]]) -> Submission:
    for old, new in (edit for bug in bugs for edit in bug["edits"]):
        style = {cell: source.replace(old, new) for cell, source in style.items()}
    solution = read_notebook(layout.solution_notebook(grader.assignment.name)).cells
    cells = [c | {"source": style.get(c["id"], c["source"])} for c in solution]
    return Submission(notebook_code(cells))


def outcomes(
    bugs: list[dict[str, Any]], faults: list[dict[str, Any]], names: set[str]
) -> Iterator[str]:
    """Yield a column for each bug, and one for each wrong name or line."""
    located = {line["text"] for fault in faults if fault["located"] for line in fault["lines"]}
    hinted = {line["text"] for fault in faults for line in fault["lines"]}
    at_fault = [{line.strip() for line in bug["at_fault"]} for bug in bugs]
    for bug, lines in zip(bugs, at_fault, strict=True):
        found = {
            "no cost": bug["is_free"],
            "named": names.intersection(bug["names"]),
            "located": lines & located,
            "hinted": lines & hinted,
            "missed": True,
        }
        yield from ("bugs", next(column for column, is_so in found.items() if is_so))
    yield from ["wrong name"] * len(names.difference(*(bug["names"] for bug in bugs)))
    yield from ["wrong line"] * len(located.difference(*at_fault))


def costs(quick: Grader, searching: Grader, alone: Submission) -> Counter[str]:
    """What one bug costs. Only one that costs much needs the search, which may flag it."""
    result = quick.grade(alone)
    assert result.score is not None, result.notes
    lost, quarter = result.max_score - result.score, result.max_score / 4
    kept = sum(exercise.kept_points for exercise in result.exercises)
    is_flagged = (
        lost > quarter and searching.grade(alone).weighted(quick.handout.cells).needs_review
    )
    # A bug does not run if it raises an exception in every criterion of an exercise.
    crashes = any(all(c.failure for c in exercise.criteria) for exercise in result.exercises)
    found = [True, crashes, not lost, lost > quarter, crashes and lost > quarter, is_flagged]
    found += [lost + kept > quarter]
    return Counter(column for column, is_so in zip(COSTS, found, strict=True) if is_so)


def cpu_seconds() -> float:
    """Of this process and the warm parent, with the workers that have ended."""
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (me, *me.children()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).with_name("blind"))
    parser.add_argument("--only", action="append", default=[])
    parser.add_argument("--details", type=Path, help="write each answer's faults here, as JSON")
    parser.add_argument("--line-search", choices=["on", "off"], default="on")
    parser.add_argument("--costs-only", action="store_true", help="skip the names and the lines")
    given = parser.parse_args()
    only = dict(choice.partition(":")[::2] for choice in given.only)
    torch.set_num_threads(1)

    # For each answer, the bugs that each name is true of. A name that is not listed is wrong.
    labels = json.loads((given.folder / "names.json").read_bytes())
    total, details = Counter[str](), {}
    charged = {"answers with one bug": Counter[str](), "each bug by itself": Counter[str]()}
    if not given.costs_only:
        row("", *COLUMNS, "CPU-seconds an answer")
    for path in sorted(given.folder.glob("*.toml")):
        if only and path.stem not in only:
            continue
        data, counts = tomllib.loads(path.read_text(encoding="utf-8")), Counter[str]()
        with (
            Grader(path.stem, line_search=given.line_search) as grader,
            Grader(path.stem, line_search="off") as quick,
        ):
            for style in data["styles"].values():
                assert (
                    grader.grade(submission(grader, style, [])).score == grader.assignment.max_score
                )
            for number, answer in enumerate(data["answers"]):
                if only.get(path.stem) and str(number) not in only[path.stem].split(","):
                    continue
                style, bugs = data["styles"][answer["style"]], answer["bugs"]
                key = f"{path.stem}:{number}"
                for at, bug in enumerate(bugs):
                    bug["names"] = [name for name, of in labels.get(key, {}).items() if at in of]
                    cost = costs(quick, grader, submission(grader, style, [bug]))
                    bug["is_free"] = bool(cost["no cost"])
                    if given.costs_only and (cost["no cost"] or cost["over a quarter"]):
                        row(key, bug["what"], ", ".join(list(cost)[1:]))
                    charged["each bug by itself"] += cost
                    if len(bugs) == 1:
                        charged["answers with one bug"] += cost
                if given.costs_only:
                    continue
                before = cpu_seconds()
                result = grader.grade(submission(grader, style, bugs))
                spent = cpu_seconds() - before
                names = {name for exercise in result.exercises for name in exercise.mistakes}
                details[key] = shown = result.to_json() | {"seconds": spent}
                counts.update(outcomes(bugs, shown["faults"], names))
                counts.update(answers=1, milliseconds=round(1000 * spent))
        total += counts
        show(path.stem, counts)
    show("all", total)
    print()
    row("", *COSTS)
    for name, counts in charged.items():
        row(name, *(counts[column] for column in COSTS))
    if given.details:
        given.details.write_text(json.dumps(details), encoding="utf-8")


def show(name: str, counts: Counter[str]) -> None:
    if counts:
        seconds = f"{counts['milliseconds'] / counts['answers'] / 1000:.1f}"
        row(name, *(counts[column] for column in COLUMNS), seconds)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
