"""The term's report: each student's progress, who needs help, and the mistakes that recur."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from autograder.course.folder import CourseFolder
from autograder.lms.returning import pages_of
from autograder.report.page import link, refresh_linked, write_page
from autograder.report.tally import named_mistakes
from autograder.term import totals, warnings
from autograder.term.final import Term, open_term
from autograder.term.totals import Standing

LOW_PERCENT = 50
FALL_POINTS = 20  # of percent, below the student's own earlier mean
_MISTAKES_SHOWN = 12


@dataclass
class Recurring:
    name: str
    advice: str = ""
    made_in: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by student

    @property
    def assignments(self) -> list[str]:
        return sorted({name for names in self.made_in.values() for name in names})

    @property
    def repeaters(self) -> list[str]:
        return [student for student, names in self.made_in.items() if names[1:]]


def write_term_report(course: CourseFolder, path: Path, anonymous: bool = False) -> None:
    term = open_term(course)
    standings = totals.standings(term)
    order = sorted(term.assignments, key=lambda name: _place(term, name))
    links = {}
    for name in () if anonymous else order:
        refresh_linked(course, name, term.grades(name))
        for grade in term.grades(name):
            for page in pages_of(course, grade)[:1]:
                links[grade.student_id, name] = link(page, path)
    percents = {
        n: [s.percents[n] for s in standings if n in s.percents and n not in s.missing]
        for n in order
    }
    overall = [standing.total for standing in standings if standing.total is not None]
    remarks = [f"{name}: {remark}" for name in order for remark in warnings.doubts(term, name)]
    write_page(
        "term.html",
        path,
        term=term,
        order=order,
        anonymous=anonymous,
        standings=standings,
        links=links,
        worries=[(s, found) for s in standings if (found := _worries(s, order))],
        medians={name: statistics.median(each) for name, each in percents.items() if each},
        median=statistics.median(overall) if overall else None,
        mistakes=_recurring(term, standings)[:_MISTAKES_SHOWN],
        who={s.student.student_id: s.student.who for s in standings},
        remarks=[*warnings.scattered(term), *remarks],
        low=LOW_PERCENT,
        fall=FALL_POINTS,
    )


def _place(term: Term, name: str) -> tuple[float, str]:
    """By due date if each has one. Otherwise the names give the order."""
    due = term.policy.rules(name).due
    are_all_dated = all(term.policy.rules(each).due for each in term.assignments)
    return due.timestamp() if due and are_all_dated else 0, name


def _worries(standing: Standing, order: list[str]) -> list[str]:
    found = [f"has not handed in {', '.join(standing.missing)}"] * bool(standing.missing)
    if standing.total is not None and standing.total < LOW_PERCENT:
        found.append(f"has a total of {standing.total:.0f}%")
    # Unmarked answers count as 0 for now, which is no fall.
    done = [n for n in order if n in standing.percents and standing.grades[n].status == "graded"]
    if done[1:]:
        *earlier, last = (standing.percents[name] for name in done)
        if last <= (mean := statistics.mean(earlier)) - FALL_POINTS:
            found.append(f"fell from {mean:.0f}% to {last:.0f}% in {done[-1]}")
    return found


def _recurring(term: Term, standings: list[Standing]) -> list[Recurring]:
    """Those that the same students make again come first, then those that most students make."""
    found: dict[str, Recurring] = {}
    for standing in standings:
        for name, grade in standing.grades.items():
            result = term.result(grade) or {}
            advice = {fault["mistake"]: fault["advice"] for fault in result.get("faults", ())}
            for mistake in named_mistakes(result):
                entry = found.setdefault(mistake, Recurring(mistake))
                entry.advice = entry.advice or advice.get(mistake) or ""
                entry.made_in[grade.student_id].append(name)
    again = [each for each in found.values() if each.repeaters or len(each.made_in) > 1]
    return sorted(again, key=lambda each: (-len(each.repeaters), -len(each.made_in), each.name))
