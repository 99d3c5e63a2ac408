"""The order in which edits are tried. A trial whose rank is 1 higher is about half as likely."""

import heapq
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from autograder.grading.locating.check import Check, Rule, words_in
from autograder.grading.locating.trials import Site
from student_kit.checks.case import Failure, Outcome

_MOST_TARGETS = 4  # failing cases that one edit is tried on
_GATE_RATIO = 3  # most edits break a passing case, so it pays to try a cheap one first
_NEXT_TARGET, _NAMED_TARGET = 2.0, 1.5
_SUSPICION, _CLUE, _IN_TRACEBACK = -5.0, -2.5, -3.0
_REPAIR = 2.0
_DRAWS, _CLEARED, _MANY_EDITS = -3.0, 3.0, 200
_COST_OF_MANY_DRAWS = 30
_TESTS = ("if ", "elif ", "while ")
_WORDS_OF_CHANCE = re.compile(r"rng|rand|generator|choice|shuffle|perm|multinomial|uniform")
_PRODUCER, _NO_EFFECT, _MOST_FOR_NO_EFFECT = -1.0, 0.06, 1.5


@dataclass(frozen=True, eq=False)
class Target:
    """A failing case that edits are tried on. `before` is its outcome without them."""

    rule: Rule
    check: Check
    before: Outcome
    cost: float


@dataclass(eq=False)
class Lead:
    """The edits of one site, tried on one target. Each is tried together with `first_step`.

    `gate` is a case that an edit must pass first: a far cheaper one, or one that the step broke.
    """

    site: Site
    target: Target
    base: float
    first_step: tuple[int, ...] = ()
    gate: Check | None = None
    tried: int = 0
    effects: int = 0  # how many edits changed the wrong entries, and no others
    duds: int = 0  # how many changed nothing

    @property
    def rank(self) -> float:
        learnt = _PRODUCER if self.effects else min(self.duds * _NO_EFFECT, _MOST_FOR_NO_EFFECT)
        tiring = math.log2(1 + self.tried / _MANY_EDITS)  # or one long line takes the whole budget
        return self.base + learnt + tiring + self.site.edits[self.tried][1]


class Ranking:
    """`passing` has cases that pass, with their costs."""

    def __init__(
        self, sites: Sequence[Site], targets: Sequence[Target], passing: Mapping[Check, float]
    ) -> None:
        # A function or class that passes all of its own criteria is seldom the cause.
        cleared = {check.symbol for check in passing} - {t.check.symbol for t in targets}
        self.leads = list(_leads(sites, targets, cleared))
        for lead in self.leads:
            cheap = (c for c, cost in passing.items() if cost * _GATE_RATIO <= lead.target.cost)
            gates = (check for check in cheap if check in lead.site.ran_in)
            lead.gate = min(gates, key=passing.__getitem__, default=None)
        self._order = itertools.count()
        self._queue: list[tuple[float, int, Lead]] = []
        for lead in self.leads:
            self._put(lead)

    def __iter__(self) -> Iterator[tuple[float, Lead, tuple[int, ...]]]:
        """What the caller notes in a lead changes the rank of its later edits."""
        while self._queue:
            rank, _, lead = heapq.heappop(self._queue)
            yield rank, lead, (*lead.first_step, lead.site.edits[lead.tried][0])
            lead.tried += 1
            self._put(lead)

    def build_on(self, edit: int, target: Target, penalty: float) -> None:
        """Try all edits again, as a second step after one that mends a part of the target."""
        for lead in self.leads:
            if lead.target is target:
                self._put(replace(lead, base=lead.base + penalty, first_step=(edit,), tried=0))

    def repair(self, edit: int, lead: Lead, broken: Check) -> None:
        """Try the line's other edits, after one that mends the target but breaks another case."""
        self._put(replace(lead, base=lead.base + _REPAIR, first_step=(edit,), gate=broken, tried=0))

    def _put(self, lead: Lead) -> None:
        if lead.tried < len(lead.site.edits):
            heapq.heappush(self._queue, (lead.rank, next(self._order), lead))


def _leads(sites: Sequence[Site], targets: Sequence[Target], cleared: set[str]) -> Iterator[Lead]:
    def price(target: Target) -> float:
        return math.log2(target.cost) / 2 + _NAMED_TARGET * bool(target.rule.mistake)

    failing = {target.check for target in targets}
    clues = {target: _clues(target, sites) for target in targets}
    suspicions: dict[tuple[str, int], float] = defaultdict(float)
    for site in sites:
        # Ochiai's measure: it is high if the failing cases run the line, and few others do.
        own = len(failing & site.ran_in) / math.sqrt(len(failing) * max(1, len(site.ran_in)))
        place = site.place.function, site.place.line
        suspicions[place] = max(suspicions[place], own)
    for site in sites:
        reached = [target for target in targets if target.check in site.ran_in]
        reached.sort(key=lambda target: price(target) + clues[target][site])
        # All cases run a condition. It is as suspect as the branch that only the failing ones take.
        lines = range(site.place.line, site.place.line + 1 + site.place.text.startswith(_TESTS))
        suspicion = max(suspicions[site.place.function, line] for line in lines)
        own = _SUSPICION * suspicion + _CLEARED * (site.place.function.partition(".")[0] in cleared)
        for nth, target in enumerate(reached[:_MOST_TARGETS]):
            base = own + nth * _NEXT_TARGET + price(target) + clues[target][site]
            yield Lead(site, target, base)


def _clues(target: Target, sites: Sequence[Site]) -> Mapping[Site, float]:
    """Prefer a line of the traceback, and one that names what is wrong where few others do.

    If the case makes many draws, prefer a line that draws.
    """
    clues = target.check.clues(target.before)
    shared = {site: clues & words_in(site.place.text) for site in sites}
    counts = Counter(word for words in shared.values() for word in words)
    traceback = target.before.lines if isinstance(target.before, Failure) else []

    is_random = target.check.is_statistical or target.cost >= _COST_OF_MANY_DRAWS

    def bonus(site: Site) -> float:
        raised = any(line.endswith(f": {site.place.text}") for line in traceback[-1:])
        named = sum(counts[word] ** -0.5 for word in sorted(shared[site]))
        draws = is_random and bool(_WORDS_OF_CHANCE.search(site.place.text))
        return _IN_TRACEBACK * raised + _CLUE * min(1, named) + _DRAWS * draws

    return {site: bonus(site) for site in sites}
