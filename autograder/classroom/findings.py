"""What the feedback page says about the code, as data. The page is made later, from this alone."""

from dataclasses import asdict
from typing import Any

from autograder.grading.result import Result
from student_kit.checks import render
from student_kit.checks.explaining.explanation import explain
from student_kit.checks.faults import Fault, faults_of

FORMAT = 1


def findings_of(result: Result) -> dict[str, Any]:
    criteria = [
        {"exercise": e.name, "title": c.title, "points": c.points, "passed": c.passed}
        | ({"kept_with": list(c.kept_with)} if c.kept_with else {})
        for e in result.exercises
        for c in e.criteria
    ]
    exercise_of = {c.name: e.name for e in result.exercises for c in e.criteria}
    return {
        "format": FORMAT,
        "criteria": criteria,
        "faults": [_fault(fault, exercise_of) for fault in faults_of(result.exercises)],
        "problems": {name: outcome.problem for name, outcome in result.test_cells.items()},
        "remarks": result.search_remark,
    }


def _fault(fault: Fault, exercise_of: dict[str, str]) -> dict[str, Any]:
    shown, named, location = fault.shown, fault.named, fault.shown.location
    assert shown.evidence
    also = [
        {
            "exercise": exercise_of[criterion.name],
            "title": criterion.title,
            "points": criterion.points,
            "is_certain": criterion.follows.is_certain,
            "evidence": asdict(explain(criterion.evidence)),
        }
        for criterion in fault.criteria
        if criterion.follows and criterion.evidence and criterion is not shown
    ]
    return {
        "exercise": fault.exercise,
        "title": shown.title,
        "points": fault.points,
        "not_started": shown.is_stub,
        "mistake": named.mistake,
        "advice": named.advice or shown.hypothesis,
        "second_fault": render.follow_through(shown),
        "whereabouts": render.whereabouts(location),
        "is_proven": bool(location and location.is_proven),
        "places": [place._asdict() for place in location.places] if location else [],
        "evidence": asdict(explain(shown.evidence)),
        "also": also,
    }
