"""Writes each marker's page: one file that holds their answers, and needs no server."""

import base64
import hashlib
import html
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import nh3

from autograder.classroom.prose import to_html
from autograder.classroom.questions import Question
from autograder.classroom.written import Written
from autograder.errors import CourseError
from autograder.handout.folder import reaching_students
from autograder.intake.cells import Cell
from autograder.intake.reading import text_of
from autograder.lms.file_names import portable
from autograder.marking import marks_file, pile
from autograder.marking.order import by_similarity
from autograder.marking.pile import Piece

_HERE = Path(__file__).parent


class Page(NamedTuple):
    path: Path
    answers: int


def write_pages(
    written: Written, folder: Path, markers: Sequence[str], marked_too: bool = False
) -> list[Page]:
    """Cut the answers into equal shares, question by question, so that few share a question."""
    stems = [portable(f"{written.assignment}_{marker}") for marker in markers]
    if not all(marker and marker.isprintable() for marker in markers):
        raise CourseError("--markers takes names with commas between them, such as a,b")
    if len({stem.casefold() for stem in stems}) < len(stems):
        raise CourseError("two markers have the same name")
    _refuse_students_places(written, folder)
    with written.course.gradebook() as gradebook:
        pieces = pile.pieces(written, gradebook)
        due = [piece for piece in pieces if piece.is_due or (marked_too and not piece.is_blank)]
        ordered = [piece for question in written.questions for piece in _in_order(due, question)]
        pages = []
        for at, (marker, stem) in enumerate(zip(markers, stems, strict=True)):
            start, end = (-(-n * len(ordered) // len(markers)) for n in (at, at + 1))
            if share := ordered[start:end]:
                folder.mkdir(parents=True, exist_ok=True)
                pages.append(Page(folder / f"{stem}.html", len(share)))
                pages[-1].path.write_bytes(_render(written, marker, stem, share).encode())
    return pages


def _refuse_students_places(written: Written, folder: Path) -> None:
    """Files beside a notebook go into the handout."""
    course, steps = written.course, written.course.directories
    names = steps.source_directory, steps.release_directory, steps.feedback_directory
    places = {(course.root / name).resolve() for name in names} - {course.root.resolve()}
    if place := reaching_students(folder, places):
        raise CourseError(
            f"the pages hold the model answers, and files in {place} can reach students; "
            "name another folder"
        )


def _in_order(pieces: list[Piece], question: Question) -> list[Piece]:
    # Sorted by alias first, since the order of the class list would hint at who is who.
    found = sorted((p for p in pieces if p.question is question), key=lambda piece: piece.alias)
    sources = (" ".join(cell["source"] for cell in piece.cells) for piece in found)
    return [found[at] for at in by_similarity([nh3.clean(s, tags=set()) for s in sources])]


def _render(written: Written, marker: str, stem: str, share: list[Piece]) -> str:
    data = {
        "head": {
            "kind": marks_file.KIND,
            "format": marks_file.FORMAT,
            "course": pile.course_key(written),
            "assignment": written.assignment,
            "marker": marker,
        },
        "fileName": f"{stem}.marks.json",
        "questions": {q.id: _question(q, n) for n, q in enumerate(written.questions, 1)},
        "answers": [_answer(piece) for piece in share],
        "outputs": {piece.alias: list(map(_output, piece.outputs)) for piece in share},
    }
    script, style, template = (
        (_HERE / f"page.{kind}").read_text(encoding="utf-8") for kind in ("js", "css", "html")
    )
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(template).render(
        data=data, script=script, script_hash=script_hash, style=style
    )


def _question(question: Question, number: int) -> dict[str, Any]:
    return {
        "number": number,
        "points": question.points,
        "items": [asdict(item) for item in question.items],
        "labels": [to_html(item.text) for item in question.items],
        **{part: to_html(getattr(question, part)) for part in ("prompt", "model", "guidance")},
    }


def _answer(piece: Piece) -> dict[str, Any]:
    return {
        "id": {
            "student": piece.alias,
            "question": piece.question.id,
            "answer": piece.digest,
            "replaces": piece.standing,
        },
        "cells": [_cell(cell) for cell in piece.cells],
        "earlier": _earlier(piece) if piece.standing else None,
    }


def _cell(cell: Cell) -> str:
    if cell["cell_type"] == "markdown":
        return to_html(cell["source"], cell.get("attachments"))
    return f"<pre>{html.escape(cell['source'])}</pre>"


def _earlier(piece: Piece) -> dict[str, Any]:
    (score, comment), ours = piece.given, piece.ours
    verdicts = ours.verdicts if ours else ()
    note = f"Marked before, {f'by {ours.marker}' if ours else 'in formgrader'}."
    if ours and ours.answer != piece.digest:
        note += " The answer has changed since."
    elif score is not None and piece.grade.needs_manual_grade:
        note += " The work was handed in again since."
    return {
        "note": note,
        "items": [{"text": verdict.text, "points": verdict.points} for verdict in verdicts],
        "ticks": [at for at, verdict in enumerate(verdicts) if verdict.ticked],
        "score": score,
        "comment": comment,
    }


def _output(output: dict[str, Any]) -> dict[str, str]:
    for kind in ("image/png", "image/jpeg"):
        if picture := text_of(output.get("data", {}).get(kind)):
            return {"picture": f"data:{kind};base64,{''.join(picture.split())}"}
    return {"text": text_of(output.get("text"))}
