"""The final grade. It is stored nowhere, so no order of commands can leave it out of date."""

from functools import cache, cached_property
from typing import Any

from nbgrader.api import Gradebook

from autograder.classroom.folders import folders_of
from autograder.classroom.stored import stored_result
from autograder.course.folder import CourseFolder
from autograder.errors import CourseError
from autograder.intake.cells import CHECK_ID_PREFIX
from autograder.lms.grades import Change, Grade, Status, cell_points, read_scores
from autograder.lms.identity import id_key, name_key
from autograder.lms.import_log import read_log
from autograder.lms.people import People, read_people
from autograder.term import lateness
from autograder.term.adjustments import Adjustment, in_force, read_adjustments
from autograder.term.policy import Grant, Policy, read_policy
from autograder.term.seating import Seating, seat
from autograder.term.weights import Weights


class Term:
    """The course as it is now. Make a new one after anything has changed."""

    def __init__(self, course: CourseFolder, gradebook: Gradebook) -> None:
        self.course, self._gradebook = course, gradebook
        self._known = sorted(assignment.name for assignment in gradebook.assignments)
        self.policy = read_policy(course.root, self._known)
        self.people = read_people(course.root)
        self.adjustments = read_adjustments(course.root)
        self._in_force = in_force(self.adjustments)
        self.seating, self.grades = cache(self._seating), cache(self._grades)
        self._weights = {
            name: Weights(course.root, name, cell_points(gradebook, name), rules.points)
            for name, rules in self.policy.assignments.items()
            if rules.points
        }
        self.grants = self._grants()
        dated = (name for name, rules in self.policy.assignments.items() if rules.due)
        lateness.charge(self.policy, self.grants, {n: self.seating(n).grades for n in dated})

    @cached_property
    def assignments(self) -> list[str]:
        """Those that were set: they are in the policy, or have a due date, work or a grade."""
        named = {*self.policy.assignments, *(a.assignment for a in self._in_force.values())}
        return [
            name
            for name in self._known
            if name in named or any(g.work or g.duedate for g in self.seating(name).grades)
        ]

    def identify(self, text: str) -> str:
        """Return the id of the student whom an instructor means by an id or a name."""
        found = {person.id: person.who for person in self.people.find(text)}
        if not found:
            grades = [grade for name in self._known for grade in self.seating(name).grades]
            fitting = [g for g in grades if id_key(text) in (id_key(g.student_id), id_key(g.work))]
            fitting = fitting or [g for g in grades if name_key(g.name) == name_key(text)]
            found = {grade.student_id: grade.who for grade in fitting if name_key(text)}
        if len(found) > 1:
            raise CourseError(
                f"{text!r} could be {' or '.join(found.values())}; use one of those ids"
            )
        if not found:
            raise CourseError(
                f"there is no student {text!r}; `rlcourse roster` lists and adds them"
            )
        return next(iter(found))

    def result(self, grade: Grade) -> dict[str, Any] | None:
        if not grade.work:
            return None
        return stored_result(folders_of(self.course, grade.work, grade.assignment).notebook)

    def digest(self, grade: Grade) -> str:
        if not grade.work:
            return ""
        return folders_of(self.course, grade.work, grade.assignment).digest_of_work()

    def adjustments_of(self, grade: Grade) -> dict[int, Adjustment]:
        return {n: each for n, each in self._in_force.items() if self._is_about(each, grade)}

    def grades_changed_by(self, adjustment: Adjustment) -> list[Grade]:
        """The record keeps an adjustment of an assignment that has since been removed."""
        grades = self.grades(adjustment.assignment) if adjustment.assignment in self._known else []
        return [grade for grade in grades if self._is_about(adjustment, grade)]

    def _is_about(self, adjustment: Adjustment, grade: Grade) -> bool:
        if adjustment.assignment != grade.assignment:
            return False
        if adjustment.student:
            return adjustment.student == grade.student_id
        work = adjustment.work
        return self.seating(grade.assignment).set_aside.get(work, work) == grade.work

    def _grants(self) -> dict[str, Grant]:
        grants: dict[str, Grant] = {}
        for text, grant in self.policy.grants.items():
            try:
                student = self.identify(text)
            except CourseError as error:
                raise self.policy.students.error(text, str(error)) from error
            if grants.setdefault(student, grant) is not grant:
                raise self.policy.students.error(text, f"{student} has two tables; join them")
        return grants

    def _seating(self, name: str) -> Seating:
        return _seated(self.course, self._gradebook, name, self.policy, self.people)

    def _grades(self, name: str) -> list[Grade]:
        grades = self.seating(name).grades
        for grade in grades:
            self._finish(grade)
        return grades

    def _finish(self, grade: Grade) -> None:
        """New points, then accepted lines, then the late penalty, then the other adjustments."""
        weights, adjustments = self._weights.get(grade.assignment), self.adjustments_of(grade)
        if weights:
            grade.max_score = weights.max_score
        if grade.raw_score is not None:
            changes = []
            if weights:
                changes = weights.changes(
                    grade, self.result(grade) if weights.needs_results else None
                )
            grade.changes = (*changes, *self._accepted(grade, list(adjustments.values()), weights))
            grade.raw_score = round(grade.raw_score + sum(c.points for c in grade.changes), 6)
            penalty = grade.late_submission_penalty or 0.0
            if grade.lateness:
                penalty = round(grade.max_score * grade.lateness.percent / 100, 6)
            grade.late_submission_penalty = min(penalty, max(grade.raw_score, 0.0))
        for each in adjustments.values():
            if each.kind == "score":
                grade.status = Status.GRADED
                grade.raw_score = grade.raw_score or 0.0
            if each.kind != "accept" and (before := grade.score) is not None:
                after = each.value if each.kind == "score" else max(0, before + each.value)
                grade.adjustments += (Change(each.reason, round(after - before, 6)),)
        if grade.assignment in self.grants.get(grade.student_id, Grant()).excused:
            grade.status = Status.EXCUSED

    def _accepted(
        self, grade: Grade, adjustments: list[Adjustment], weights: Weights | None
    ) -> list[Change]:
        """Give back what these criteria still cost, so a regrade cannot give it a second time."""
        accepted = [a for a in adjustments if a.kind == "accept" and a.digest == self.digest(grade)]
        exercises = (self.result(grade) or {}).get("exercises", {}) if accepted else {}
        lost = {
            name: weights.worth(cell, name, v["max_score"]) if weights else v["max_score"]
            for exercise, verdicts in exercises.items()
            if (cell := CHECK_ID_PREFIX + exercise) in grade.cells and not grade.cells[cell][1]
            for name, v in verdicts["criteria"].items()
            if not v["passed"]
        }
        return [Change(a.reason, sum(lost.pop(name, 0) for name in a.criteria)) for a in accepted]


def open_term(course: CourseFolder, *assignments: str) -> Term:
    """Read these assignments' grades, or those of all that were set, and close the gradebook."""
    with course.gradebook() as gradebook:
        term = Term(course, gradebook)
        for name in assignments or term.assignments:
            term.grades(name)
    return term


def open_seating(course: CourseFolder, name: str) -> Seating:
    """Say only whose work counts for whom. A term's new points can need the graders, and torch."""
    with course.gradebook() as gradebook:
        policy = read_policy(course.root, sorted(each.name for each in gradebook.assignments))
        return _seated(course, gradebook, name, policy, read_people(course.root))


def _seated(
    course: CourseFolder, gradebook: Gradebook, name: str, policy: Policy, people: People
) -> Seating:
    due, log = policy.rules(name).due, read_log(course.root, name)
    scores = read_scores(course, gradebook, name, log)
    assignment = gradebook.find_assignment(name)
    absent = Grade(name, assignment.duedate, assignment.max_score, "")
    return seat(scores, absent, log, people, due.tzinfo if due else policy.zone)
