"""Reads the file that a marking page saves. `asFile` in page.js writes it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from autograder.classroom.ledger import Entry, Verdict
from autograder.errors import CourseError
from autograder.files.text import PADDING, decode
from autograder.intake.reading import text_of

FORMAT = 1
KIND = "rlcourse marks"
_MAX_POINTS = 1e6


class Mark(NamedTuple):
    alias: str
    question: str
    entry: Entry


def read(path: Path, assignment: str, course_key: str) -> list[Mark]:
    text = decode(path.read_bytes()).text.strip(PADDING)
    again = 'Ask the marker to press "Save marks" again.'
    if text.startswith("<"):
        raise CourseError(f"{path} is a web page, and holds no marks. {again}")
    try:
        return _marks(json.loads(text), assignment, course_key)
    except (ValueError, RecursionError) as error:
        raise CourseError(f"{path} is damaged, or is no marks file ({error}). {again}") from error
    except CourseError as error:
        raise CourseError(f"{path} {error}") from error


def _marks(data: Any, assignment: str, course_key: str) -> list[Mark]:
    match data:
        case {"kind": kind, "format": int(version)} if kind == KIND and version > FORMAT:
            raise CourseError("comes from a newer rlcourse. Please upgrade.")
        case {
            "kind": kind,
            "format": version,
            "course": str(course),
            "assignment": str(name),
            "marker": str(marker),
            "rubrics": list(rubrics),
            "marks": list(marks),
        } if (kind, version) == (KIND, FORMAT) and marker.strip() and marker.isprintable():
            if name != assignment:
                raise CourseError(f"holds marks for {name!r}, and not for {assignment}.")
            if course != course_key:
                raise CourseError("is from another course, or this course's seed has changed.")
            items = [_items(rubric) for rubric in rubrics]
            return [_mark(mark, at, marker, items) for at, mark in enumerate(marks, 1)]
    raise ValueError("its first fields are missing or wrong")


def _items(rubric: Any) -> list[tuple[str, float]]:
    items = []
    for item in rubric if isinstance(rubric, list) else [None]:
        match item:
            case {"text": str(text), "points": points} if _is_points(points):
                items.append((" ".join(text_of(text).split()), float(points)))
            case _:
                raise ValueError("a rubric cannot be read")
    return items


def _mark(mark: Any, number: int, marker: str, rubrics: list[list[tuple[str, float]]]) -> Mark:
    match mark:
        case {
            "student": str(alias),
            "question": str(question),
            "answer": str(answer),
            "replaces": str(replaces),
            "at": int(at),
            "rubric": int(rubric),
            "ticks": list(ticks),
            "score": score,
            "comment": str(comment),
        } if 0 <= rubric < len(rubrics) and _is_points(score):
            items = rubrics[rubric]
            if all(type(tick) is int and 0 <= tick < len(items) for tick in ticks):
                verdicts = tuple(Verdict(*item, n in ticks) for n, item in enumerate(items))
                said = text_of(comment).strip()
                entry = Entry(marker, at, answer, float(score), said, verdicts, text_of(replaces))
                return Mark(alias, question, entry)
    raise ValueError(f"mark {number} cannot be read")


def _is_points(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < _MAX_POINTS
