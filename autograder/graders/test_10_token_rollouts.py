"""The criteria of 10_token_rollouts.

A slip should cost its own criterion alone. So most criteria judge only some entries of a result, or
use inputs on which the other rules make no difference.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from autograder.grading.draw import Draw
from autograder.grading.rubric import Assignment
from autograder.mistakes.in_10_token_rollouts import MISTAKES
from course_lib import (
    completion_mask,
    group_advantages,
    grpo_loss,
    masked_mean,
    pack_sequences,
    token_log_probs,
)
from student_kit.checks.case import Case
from student_kit.probes import calls, tokens

ASSIGNMENT = Assignment("10_token_rollouts", MISTAKES)
packing = ASSIGNMENT.exercise("pack_sequences", pack_sequences)
masking = ASSIGNMENT.exercise("completion_mask", completion_mask)
scoring = ASSIGNMENT.exercise("token_log_probs", token_log_probs)
comparing = ASSIGNMENT.exercise("group_advantages", group_advantages)
averaging = ASSIGNMENT.exercise("masked_mean", masked_mean)
loss = ASSIGNMENT.exercise("grpo_loss", grpo_loss, needs=[averaging])

Inputs = dict[str, Any]

_FILLINGS = ("NaN", "-inf", "inf")
_SCALED_TOLERANCE = 2e-3  # it allows any guard up to 1e-4 against a spread of 0


def _integers(draw: Draw, count: int, low: int, high: int) -> list[int]:
    return [draw.integer(low, high) for _ in range(count)]


def _is_pure_on_both_devices(given: Inputs) -> Iterator[Case]:
    return (Case.of(probe, **given) for probe in (calls.side_effects, calls.on_the_gpu))


def _sequences(draw: Draw) -> Iterator[Inputs]:
    """The longest prompt has no long completion, and some tokens are the padding id."""
    sizes = [[(1, 3), (2, 1)], [(3, 0), (1, 1), (2, 3)], [(2, 1), (2, 1)], [(2, 2)]]
    for rows in draw.sizes(large=6):
        sizes.append([(draw.integer(1, 6), draw.integer(0, 8)) for _ in range(rows)])
    for number, pairs in enumerate(sizes):
        prompts, completions = (
            [_integers(draw, count, 1, 9) for count in counts]
            for counts in zip(*pairs, strict=True)
        )
        pad_id = (prompts[-1] + completions[-1])[-1] if number else 0
        yield {"prompts": prompts, "completions": completions, "pad_id": pad_id}


@packing.criterion(points=1.5, basic=True)
def test_rows_of_tokens(draw: Draw) -> Iterator[Case]:
    """A row is a prompt, its completion, and then padding up to the longest row."""
    for given in _sequences(draw):
        yield Case.of(tokens.packed, **given, fields=["tokens"])


@packing.criterion(points=0.5)
def test_both_lengths(draw: Draw) -> Iterator[Case]:
    """prompt_lengths counts each prompt, and lengths each prompt with its completion."""
    for given in _sequences(draw):
        yield Case.of(tokens.packed, **given, fields=["prompt_lengths", "lengths"])


@packing.criterion(points=0.5)
def test_packs_on_gpu(draw: Draw) -> Iterator[Case]:
    """The three results are int64 tensors on the device of the prompts."""
    for given in _sequences(draw):
        yield Case.of(tokens.packed_forms, **given)


def _batch(draw: Draw, rows: Sequence[str], pad_is_end: bool = False) -> Inputs:
    """Each letter is a token. Capitals are the end token, and _ is padding.

    p and P: the prompt. f and c: a completion's first token, and its later ones.
    E: its first end token. x and X: what follows that.
    """
    end_id = draw.integer(0, 9)
    others = [token for token in range(10) if token != end_id]
    pad_id = end_id if pad_is_end else others[0]
    fixed = dict.fromkeys("PEX", end_id) | {"_": pad_id}
    ids = [[fixed.get(letter, others[draw.integer(0, 8)]) for letter in row] for row in rows]
    if "c" in rows[-1]:  # a model can also write the padding id
        ids[-1][rows[-1].index("c")] = others[0]
    return calls.as_written("mask = completion_mask(tokens, prompt_lengths, lengths, end_id)") | {
        "tokens": ids,
        "prompt_lengths": [row.lower().count("p") for row in rows],
        "lengths": [len(row.rstrip("_")) for row in rows],
        "end_id": end_id,
    }


def _mask(draw: Draw, rows: Sequence[str], judged: str, pad_is_end: bool = False) -> Case:
    marks = [[letter in judged for letter in row] for row in rows]
    return Case.of(tokens.entries, **_batch(draw, rows, pad_is_end), judged=marks)


def _large(draw: Draw, *endings: str, prompt: str = "p") -> Iterator[list[str]]:
    for count in draw.sizes(large=5):
        starts = [prompt + "p" * draw.integer(0, 3) + "f" for _ in range(count)]
        rows = [
            start + "c" * draw.integer(1, 4) + endings[at % len(endings)]
            for at, start in enumerate(starts)
        ]
        yield [row.ljust(max(map(len, rows)), "_") for row in rows]


@masking.criterion(points=2, basic=True)
def test_starts_after_prompt(draw: Draw) -> Iterator[Case]:
    """The prompt is False, and the completion's first token is True."""
    for rows in (["ppfE"], ["pfcE_", "pppfE"], *_large(draw, "E")):
        yield _mask(draw, rows, "pf")
    yield _mask(draw, ["PpfE", "pPfE"], "pP")


@masking.criterion(points=2, basic=True)
def test_stops_at_end_token(draw: Draw) -> Iterator[Case]:
    """A completion is True up to and including its first end token, and False after it."""
    for rows in (["pfcExx"], ["ppfExXx", "pfEXX__", "pppfccE"], *_large(draw, "E", "Ex", "ExX")):
        yield _mask(draw, rows, "cExX")
    yield _mask(draw, ["pfE__", "ppfcE"], "cE", pad_is_end=True)


@masking.criterion(points=1)
def test_cut_completion(draw: Draw) -> Iterator[Case]:
    """A completion without an end token is True to its last token, and its padding is False."""
    for rows in (["pfc__", "ppfcc"], ["pfEx__", "pppfcc", "pfcc__"], *_large(draw, "", "E", "")):
        yield _mask(draw, rows, "c_")


@masking.criterion(points=1)
def test_padded_with_end_token(draw: Draw) -> Iterator[Case]:
    """Padding is False also if its id is the end token's."""
    for rows in (["pfc__", "ppfcE"], ["pfE___", "pppfcc", "pfccc_"], *_large(draw, "", "E")):
        yield _mask(draw, rows, "_", pad_is_end=True)


@masking.criterion(points=0.5)
def test_end_token_in_prompt(draw: Draw) -> Iterator[Case]:
    """An end token inside the prompt does not end the completion."""
    for rows in (["PpfcE"], ["pPfcEx", "PPpfcE"], *_large(draw, "Ex", "E", prompt="P")):
        yield _mask(draw, rows, "cx")


@masking.criterion(points=0.5)
def test_shortest_completions(draw: Draw) -> Iterator[Case]:
    """A completion may be empty, or start with the end token."""
    for count in draw.sizes(1, 2, large=4):
        prompt = "p" * count
        yield _mask(draw, [prompt + "Exx", prompt + "p__", prompt + "ppE"], "Ex_")
        yield _mask(draw, [prompt + "pp", prompt + "E_"], "E_", pad_is_end=True)


@masking.criterion(points=0.5)
def test_mask_on_gpu(draw: Draw) -> Iterator[Case]:
    """The mask is a tensor of bools on the device of tokens."""
    for rows in (["pfEx_", "ppfcc"], *_large(draw, "E", "")):
        given = _batch(draw, rows)
        yield from (Case.of(probe, **given) for probe in (tokens.dtype, calls.on_the_gpu))


def _outputs(draw: Draw, rows: int, length: int, words: int, temperature: float = 1.0) -> Inputs:
    """Neighbouring tokens differ, and so do the logits of one position."""
    ids = [[draw.integer(0, words - 1)] for _ in range(rows)]
    for row in ids:
        for _ in range(length - 1):
            row.append((row[-1] + draw.integer(1, words - 1)) % words)

    def logits() -> list[float]:
        steps = _integers(draw, words, 1, 5)
        ordered = [sum(steps[: at + 1]) / 4 - 2 for at in range(words)]
        return [ordered.pop(draw.integer(0, len(ordered) - 1)) for _ in range(words)]

    return calls.as_written("log_probs = token_log_probs(logits, tokens, temperature)") | {
        "logits": [[logits() for _ in range(length)] for _ in range(rows)],
        "tokens": ids,
        "temperature": temperature,
    }


def _at_positions(given: Inputs, positions: range) -> Case:
    judged = [[t in positions for t in range(len(row))] for row in given["tokens"]]
    return Case.of(tokens.entries, **given, judged=judged)


def _without_shift(given: Inputs, factor: float = 1.0) -> Case:
    """Repeat the first position and judge the middle, so that a wrong shift changes nothing."""
    logits = [[[factor * logit for logit in row[0]]] * 3 for row in given["logits"]]
    lowest = [[row[0].index(min(row[0]))] * 3 for row in logits]
    return _at_positions(given | {"logits": logits, "tokens": lowest}, range(1, 2))


@scoring.criterion(points=2.5, basic=True)
def test_shifts_by_one(draw: Draw) -> Iterator[Case]:
    """A token's log-probability comes from the logits of the position before it."""
    for rows, length in ((2, 4), (4, 3), *((n, n + 2) for n in draw.sizes(large=4))):
        yield _at_positions(_outputs(draw, rows, length, 3), range(1, length))
    yield _at_positions(_outputs(draw, 2, 3, 5), range(1, 3))


@scoring.criterion(points=0.5)
def test_first_position(draw: Draw) -> Iterator[Case]:
    """The result has the shape of tokens, and starts each row with 0."""
    for rows, length in ((2, 3), (1, 3), (3, 2), *((n, 4) for n in draw.sizes(large=5))):
        yield _at_positions(_outputs(draw, rows, length, 4), range(1))


@scoring.criterion(points=0.5)
def test_temperature(draw: Draw) -> Iterator[Case]:
    """The logits are divided by the temperature before the softmax."""
    for rows in draw.sizes(2, large=5):
        for temperature in (2.0, draw.integer(3, 8) / 10):
            yield _without_shift(_outputs(draw, rows, 3, 4, temperature))


@scoring.criterion(points=0.5)
def test_large_logits(draw: Draw) -> Iterator[Case]:
    """Logits between -1000 and 1000 give finite results."""
    for rows in draw.sizes(2, large=5):
        yield _without_shift(_outputs(draw, rows, 3, 4), factor=256)
    both_ends = [draw.integer(900, 1000) * sign for sign in (1.0, -1.0)]
    yield _without_shift(_outputs(draw, 2, 3, 2) | {"logits": [[both_ends], [both_ends[::-1]]]})


@scoring.criterion(points=0.5)
def test_gradient_reaches_logits(draw: Draw) -> Iterator[Case]:
    """The gradient flows into the logits."""
    for length in draw.sizes(3, large=4):
        yield Case.of(tokens.slopes, **_outputs(draw, 2, length, 3), of="logits")


@scoring.criterion(points=0.5)
def test_log_probs_on_gpu(draw: Draw) -> Iterator[Case]:
    """The inputs do not change, and the result is on their device."""
    for rows in draw.sizes(2, large=5):
        yield from _is_pure_on_both_devices(_outputs(draw, rows, 3, 4, 2.0))


def _rewards(rewards: list[float], groups: list[int], scale: bool) -> Inputs:
    call = calls.as_written("advantages = group_advantages(rewards, groups, scale)")
    return call | {"rewards": rewards, "groups": groups, "scale": scale}


def _in_order(sizes: Sequence[int]) -> list[int]:
    return [group for group, size in enumerate(sizes) for _ in range(size)]


def _around(draw: Draw, mean: float, size: int) -> list[float]:
    """Groups that share a mean do not show whose mean was taken. Quarters add up exactly."""
    distances = [quarters / 4 for quarters in _integers(draw, size - 1, 2, 8)]
    return [mean + distance for distance in (*distances, -sum(distances))]


@comparing.criterion(points=2, basic=True)
def test_compares_within_group(draw: Draw) -> Iterator[Case]:
    """Without scale, an advantage is the reward minus the mean reward of its own group."""
    for sizes in ([3, 3], [2, 2, 2], [4], *([n] * 3 for n in draw.sizes(large=5))):
        yield Case.of(calls.result, **_rewards(draw.numbers(sum(sizes)), _in_order(sizes), False))
    win = draw.numbers(1)[0]  # rewards for right and wrong repeat, and may add up to 0
    rewards = [win, -win, -win, win, 0.0, 0.0, win, 0.0]
    yield Case.of(calls.result, **_rewards(rewards, _in_order([4, 4]), False))


@comparing.criterion(points=0.5)
def test_groups_in_any_order(draw: Draw) -> Iterator[Case]:
    """Groups may differ in size, be in any order, and leave numbers unused."""
    large = (_integers(draw, count, 0, 20) * 2 for count in draw.sizes(large=6))
    for groups in ([1, 0, 1, 0, 1], [0, 0, 1, 1, 1, 1], [7, 2, 2, 7, 2], *large):
        yield Case.of(calls.result, **_rewards(draw.numbers(len(groups)), groups, False))
    same, *others = draw.numbers(5)  # a group of equal rewards has no effect on the others
    yield Case.of(calls.result, **_rewards([same, same, *others], [1, 1, 0, 0, 2, 2], False))


@comparing.criterion(points=1)
def test_divides_by_spread(draw: Draw) -> Iterator[Case]:
    """With scale, an advantage is divided by the standard deviation of its own group."""
    for sizes in ([3], [3, 3], [2, 4], *([n, 3, 2] for n in draw.sizes(large=5))):
        mean = draw.integer(1, 8) / 4
        rewards = [reward for size in sizes for reward in _around(draw, mean, size)]
        case = Case.of(calls.result, **_rewards(rewards, _in_order(sizes), True))
        yield replace(case, tolerance=_SCALED_TOLERANCE)
    middle = abs(draw.numbers(1)[0]) / 10  # a guard that is too large shows at a small spread
    close = [round(middle + step, 3) for step in (-0.08, 0, 0.08)]
    case = Case.of(calls.result, **_rewards(close, [0, 0, 0], True))
    yield replace(case, tolerance=_SCALED_TOLERANCE)


@comparing.criterion(points=2)
def test_equal_rewards(draw: Draw) -> Iterator[Case]:
    """A group whose rewards are all equal gets 0, and so does a group of one."""
    for size in draw.sizes(2, 1, 4, large=5):
        for scale in (True, False):
            mean = draw.state_size + draw.integer(0, 7) / 8  # exact in float32
            given = _rewards([mean] * size + _around(draw, mean, 2), _in_order([size, 2]), scale)
            case = Case.of(tokens.entries, **given, judged=[True] * size + [False] * 2)
            yield replace(case, tolerance=_SCALED_TOLERANCE)


@comparing.criterion(points=0.5)
def test_advantages_on_gpu(draw: Draw) -> Iterator[Case]:
    """The inputs do not change, and the result is on their device."""
    for size in draw.sizes(2, large=4):
        for scale in (True, False):
            given = _rewards(draw.numbers(2 * size), _in_order([size, size]), scale)
            yield from _is_pure_on_both_devices(given)


def _marks(*rows: str) -> list[list[bool]]:
    return [[letter == "x" for letter in row] for row in rows]


def _ragged(draw: Draw) -> Iterator[list[list[bool]]]:
    """Rows differ in their counts, and none is empty."""
    yield from (_marks(".x.", "xxx"), _marks("xx.x", ".x..", "..xx"), _marks(".xx"))
    for count in draw.sizes(large=5):
        rows = ("." * draw.integer(1, 3) + "x" * (1 + row % 4) for row in range(count))
        yield _marks(*(row.ljust(9, ".") for row in rows))


def _values(draw: Draw, mask: list[list[bool]], per_token: bool) -> Inputs:
    numbers = iter(draw.numbers(len(mask) * len(mask[0])))
    values = [[next(numbers) for _ in row] for row in mask]
    if len(mask) == 3 and mask[0][0]:
        values[0][0] = 0.0  # it counts as any other value does
    call = calls.as_written("mean = masked_mean(values, mask, per_token)")
    return call | {"values": values, "mask": mask, "per_token": per_token}


@averaging.criterion(points=1.5, basic=True)
def test_mean_per_sequence(draw: Draw) -> Iterator[Case]:
    """Without per_token, each row has the same weight."""
    for mask in _ragged(draw):
        yield Case.of(calls.result, **_values(draw, mask, False))


@averaging.criterion(points=1, basic=True)
def test_mean_per_token(draw: Draw) -> Iterator[Case]:
    """With per_token, each True place has the same weight."""
    for mask in (*_ragged(draw), _marks(".x")):
        yield Case.of(calls.result, **_values(draw, mask, True))


@averaging.criterion(points=0.5)
def test_empty_rows(draw: Draw) -> Iterator[Case]:
    """A row without a True place is left out, and an empty mask gives 0."""
    for length in draw.sizes(3, large=5):
        full, empty = "x" * length, "." * length
        for rows in ([full, empty], [empty, full, empty, full], [empty, empty]):
            for per_token in (False, True):
                yield Case.of(calls.result, **_values(draw, _marks(*rows), per_token))
    a, b, c = draw.numbers(3)  # a row whose values add up to 0 is not empty
    given = _values(draw, _marks("xx", "xx", "xx"), False)
    yield Case.of(calls.result, **given | {"values": [[a, -a], [0.0, 0.0], [abs(b), abs(c)]]})


@averaging.criterion(points=1)
def test_mean_ignores_nan(draw: Draw) -> Iterator[Case]:
    """NaN or infinity at a False place changes neither the mean nor its gradient."""
    for mask, filling in zip(_ragged(draw), _FILLINGS * 2, strict=False):
        for per_token in (False, True):
            given = _values(draw, mask, per_token)
            yield Case.of(tokens.filled, **given, fill=["values"], filling=filling)


@averaging.criterion(points=0.5)
def test_mean_on_gpu(draw: Draw) -> Iterator[Case]:
    """The inputs do not change. The mean is on their device, and has a gradient."""
    for count in draw.sizes(2, large=4):
        for per_token in (False, True):
            given = _values(draw, _marks(".x.", *["xxx"] * (count - 1)), per_token)
            yield Case.of(calls.gradient_flow, **given, of="values")
            yield from _is_pure_on_both_devices(given)


_LOG_PROBS = ["log_probs", "old_log_probs", "ref_log_probs"]


def _update(draw: Draw, mask: list[list[bool]], far: bool = False, **changes: Any) -> Inputs:
    """Ratios lie inside the clip, on both sides of 1. With `far`, two of three lie outside it."""

    def moved(row: list[float], near: int, away: int) -> list[float]:
        sizes = [draw.integer(near, away) / 100 for _ in row]
        return [round(value - sizes[t] * (-1) ** t, 2) for t, value in enumerate(row)]

    now = [[-draw.integer(10, 30) / 10 for _ in row] for row in mask]
    old = [
        moved(row[:2], 40, 90) + moved(row[2:], 2, 8) if far else moved(row, 2, 8) for row in now
    ]
    given = {
        "log_probs": now,
        "old_log_probs": old,
        "ref_log_probs": [moved(row, 30, 95) for row in now],
        "advantages": [draw.integer(5, 20) / 10 * (-1) ** row for row in range(len(mask))],
        "mask": mask,
        "clip_range": draw.integer(15, 25) / 100,
        "kl_coef": draw.integer(3, 8) / 10,
        "per_token": False,
    }
    return calls.as_written(f"loss = grpo_loss({', '.join(given)})") | given | changes


def _full(draw: Draw) -> Iterator[list[list[bool]]]:
    """Every way of averaging gives the same for these masks."""
    for rows, length in ((1, 2), (2, 3), (3, 2), *((n, n + 2) for n in draw.sizes(large=3))):
        yield _marks(*["x" * length] * rows)


@loss.criterion(points=1, basic=True)
def test_follows_advantage(draw: Draw) -> Iterator[Case]:
    """Inside the clip, a token's loss is minus its ratio times its row's advantage."""
    for mask in _full(draw):
        yield Case.of(calls.result, **_update(draw, mask, kl_coef=0.0))


@loss.criterion(points=1)
def test_clips_one_side(draw: Draw) -> Iterator[Case]:
    """The objective is the smaller of the clipped and the unclipped one."""
    for mask in _full(draw):
        yield Case.of(calls.result, **_update(draw, mask, far=True, kl_coef=0.0))


@loss.criterion(points=2, basic=True)
def test_kl_penalty(draw: Draw) -> Iterator[Case]:
    """Each token adds kl_coef times its penalty against the reference model."""
    for mask in _full(draw):
        yield Case.of(calls.result, **_update(draw, mask, advantages=[0.0] * len(mask)))
    # The models disagree widely. At -6, a guard of 1e-8 on a probability still makes no difference.
    likely, rare = -draw.integer(1, 3) / 10, -draw.integer(56, 60) / 10
    for now, ref in ((likely, rare), (rare, likely)):
        apart = dict(zip(_LOG_PROBS, ([[now] * 2], [[now] * 2], [[ref] * 2]), strict=True))
        yield Case.of(calls.result, **_update(draw, _marks("xx"), advantages=[0.0]) | apart)


@loss.criterion(points=0.5)
def test_whole_loss(draw: Draw) -> Iterator[Case]:
    """Both parts together are averaged over the mask, per sequence or per token."""
    for mask in (*_ragged(draw), _marks("x.", "..", "xx")):
        for per_token in (False, True):
            yield Case.of(calls.result, **_update(draw, mask, per_token=per_token))


@loss.criterion(points=1)
def test_loss_ignores_nan(draw: Draw) -> Iterator[Case]:
    """NaN or infinity at a False place changes neither the loss nor its gradient."""
    for mask, filling in zip(_ragged(draw), _FILLINGS * 2, strict=False):
        yield Case.of(tokens.filled, **_update(draw, mask), fill=_LOG_PROBS, filling=filling)


@loss.criterion(points=0.5)
def test_trains_only_the_policy(draw: Draw) -> Iterator[Case]:
    """Gradients flow into log_probs only, from both parts of the loss."""
    for length in draw.sizes(3, large=4):
        given = _update(draw, _marks(*["x" * length] * 2), far=True)
        yield Case.of(calls.gradient_flow, **given, of=[*_LOG_PROBS, "advantages"])
        yield Case.of(tokens.slopes, **given, of="log_probs")


@loss.criterion(points=0.5)
def test_loss_on_gpu(draw: Draw) -> Iterator[Case]:
    """The inputs do not change, and the loss is on their device."""
    for count in draw.sizes(2, large=4):
        yield from _is_pure_on_both_devices(_update(draw, _marks(".x.", *["xxx"] * (count - 1))))
