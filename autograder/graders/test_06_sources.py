"""The criteria of 06_sources.

Time limits, reused arrays, tensors and the keyword `seed` occur only in the criteria about them.
"""

from collections.abc import Iterator
from typing import Any

from autograder.grading.draw import Draw, Step
from autograder.grading.rubric import Assignment
from autograder.mistakes.in_06_sources import MISTAKES
from course_lib import env_calls
from course_lib.loading import ExperienceSourceDataset, collate_transitions
from course_lib.sources import EpisodicExperienceStream, ExperienceSource, NStepExperienceSource
from course_lib.vector_source import VectorExperienceSource
from student_kit.checks.case import Case
from student_kit.probes.buffers.feeding import PLAIN_TUPLES, USUAL_FORM
from student_kit.probes.environments import loading, sources, vector_sources
from student_kit.probes.environments.sources import FRESH
from student_kit.transitions import FIELDS

ASSIGNMENT = Assignment(
    "06_sources",
    MISTAKES,
    supporting=[
        *(env_calls.numpy_copy, env_calls.old_api_error, env_calls.reset_env, env_calls.step_env),
        *(env_calls.autoreset_mode, env_calls.part_of),
    ],
)
step = ASSIGNMENT.exercise("source_step", ExperienceSource, methods=["__init__", "step"])
episode = ASSIGNMENT.exercise(
    "run_episode", ExperienceSource, needs=[step], methods=["run_episode"]
)
n_step = ASSIGNMENT.exercise("n_step_source", NStepExperienceSource, needs=[step, episode])
stream = ASSIGNMENT.exercise("episode_stream", EpisodicExperienceStream, needs=[step])
dataset = ASSIGNMENT.exercise("source_dataset", ExperienceSourceDataset)
collate = ASSIGNMENT.exercise("collate_transitions", collate_transitions)
vector = ASSIGNMENT.exercise("vector_source", VectorExperienceSource)

REUSED = "one reused array"
TENSORS = ("tensors on the GPU", "tensors that require grad")
MODES = ("NextStep", "SameStep")


def _endings(draw: Draw, letter: str) -> Iterator[str]:
    """Yield runs of whole episodes, some of them a single step long."""
    yield from (".E.E".replace("E", letter), "EE..E".replace("E", letter))
    for length in draw.sizes(large=5):
        yield "".join("." * (n - 1) + letter for n in (length, 1, 3, 2, length + 1))


def _calls(draw: Draw, endings: str, *fields: str, only: str = ".DTB") -> Case:
    starts = [t for t, letter in enumerate(endings) if letter in only]
    return Case.of(sources.calls, steps=draw.episodes(endings), fields=list(fields), starts=starts)


def _devices(draw: Draw, through: str) -> Iterator[Case]:
    for device in ("cuda", "cpu"):
        steps = draw.episodes(".D")
        yield Case.of(sources.device_passed, steps=steps, device=device, through=through)


@step.criterion(points=1.5, basic=True)
def test_reports_each_step(draw: Draw) -> Iterator[Case]:
    """Each call returns the step that was taken, and its reward."""
    fields = ("state", "action", "reward", "next_state", "the reward beside the transition")
    for count in draw.sizes(3, large=8):
        yield _calls(draw, "." * count, *fields)


@step.criterion(points=1, basic=True)
def test_agent_drives_the_environment(draw: Draw) -> Iterator[Case]:
    """The agent sees each state once, and the environment gets its action."""
    for count in draw.sizes(3, large=8):
        yield Case.of(sources.conversation, steps=draw.episodes("." * count))


@step.criterion(points=1, basic=True)
def test_reports_termination(draw: Draw) -> Iterator[Case]:
    """A terminal step, and no other, is done and has episode_over."""
    for endings in _endings(draw, "D"):
        yield _calls(draw, endings, "done", "truncated", "episode_over")


@step.criterion(points=1)
def test_keeps_final_state(draw: Draw) -> Iterator[Case]:
    """An episode's last transition leads to that episode's final state."""
    for endings in _endings(draw, "D"):
        yield _calls(draw, endings, "next_state", only="D")


@step.criterion(points=1, basic=True)
def test_starts_new_episode(draw: Draw) -> Iterator[Case]:
    """After a terminal step, the next one starts from the state that a reset gives."""
    for endings in _endings(draw, "D"):
        firsts = [t + 1 for t, letter in enumerate(endings[:-1]) if letter == "D"]
        yield Case.of(sources.calls, steps=draw.episodes(endings), fields=["state"], starts=firsts)


@step.criterion(points=1)
def test_time_limit_is_not_done(draw: Draw) -> Iterator[Case]:
    """A time limit sets truncated, and does not change done."""
    for endings in (*_endings(draw, "T"), ".B"):
        yield _calls(draw, endings, "done", "truncated", only="TB")


@step.criterion(points=1)
def test_time_limit_ends_episode(draw: Draw) -> Iterator[Case]:
    """A time limit gives episode_over, and the next step starts from a reset."""
    for endings in _endings(draw, "T"):
        yield _calls(draw, endings, "episode_over", only="T")
    yield Case.of(sources.calls, steps=draw.episodes(".T."), fields=["state"], starts=[2])


@step.criterion(points=2)
def test_transitions_never_change(draw: Draw) -> Iterator[Case]:
    """A transition keeps its values when arrays are reused, for every kind of state."""
    for states_as, actions_as in (
        (REUSED, FRESH),
        (FRESH, REUSED),
        (f"a dict of {REUSED}", FRESH),
        ("numbers", FRESH),
    ):
        steps = draw.episodes(".D..")
        yield Case.of(sources.other_forms, steps=steps, states_as=states_as, actions_as=actions_as)
    yield Case.of(sources.reused_tensor, steps=draw.episodes(".."))


@step.criterion(points=0.5)
def test_seeds_once(draw: Draw) -> Iterator[Case]:
    """The seed goes to the first reset, and to no later one."""
    for seed in (draw.integer(1, 999), 0):
        yield Case.of(sources.seeding, steps=draw.episodes(".DD."), seed=seed)


@step.criterion(points=0.25)
def test_step_passes_device(draw: Draw) -> Iterator[Case]:
    """The agent is called with the device that step was given."""
    yield from _devices(draw, "step")


@step.criterion(points=0.5)
def test_takes_actions_from_gpu(draw: Draw) -> Iterator[Case]:
    """The agent's action may be a tensor, on the GPU or with gradients."""
    for form in TENSORS:
        steps = draw.episodes("..")
        yield Case.of(sources.other_forms, steps=steps, states_as=FRESH, actions_as=form)


@episode.criterion(points=1, basic=True)
def test_episode_total(draw: Draw) -> Iterator[Case]:
    """Each call plays one episode, and returns the sum of all its rewards."""
    for endings in _endings(draw, "D"):
        yield Case.of(sources.totals, steps=draw.episodes(endings))


@episode.criterion(points=0.5)
def test_episode_stops_at_time_limit(draw: Draw) -> Iterator[Case]:
    """A time limit ends the episode too."""
    for endings in _endings(draw, "T"):
        yield Case.of(sources.totals, steps=draw.episodes(endings))


@episode.criterion(points=0.25)
def test_episode_passes_device(draw: Draw) -> Iterator[Case]:
    """The agent is called with the device that run_episode was given."""
    yield from _devices(draw, "run_episode")


def _window(draw: Draw, n: int, endings: str) -> dict[str, Any]:
    return {"steps": draw.episodes(endings), "n_steps": n, "gamma": draw.gamma()}


@n_step.criterion(points=1, basic=True)
def test_rows_in_order(draw: Draw) -> Iterator[Case]:
    """Within an episode, each call returns the n-step row that the next step starts."""
    for n in draw.sizes(3, 1, large=4):
        inputs = _window(draw, n, "." * (n + 2))
        yield Case.of(sources.n_step_rows, **inputs, rows=3, fields=list(FIELDS[:4]))


@n_step.criterion(points=1)
def test_rows_at_episode_end(draw: Draw) -> Iterator[Case]:
    """The short rows at the end of an episode all come out, oldest first."""
    for n, endings in ((3, "...D.D"), *((n, "D.D..D...D") for n in draw.sizes(2, large=4))):
        inputs, fields = _window(draw, n, endings), ["action", "reward", "done"]
        yield Case.of(sources.n_step_rows, **inputs, rows=len(endings), fields=fields)


@n_step.criterion(points=1)
def test_rows_at_time_limit(draw: Draw) -> Iterator[Case]:
    """A row stops at a time limit, is not done, and says in steps how many steps it spans."""
    for n in draw.sizes(3, large=4):
        inputs, fields = _window(draw, n, "...T.T"), ["reward", "next_state", "done", "steps"]
        yield Case.of(sources.n_step_rows, **inputs, rows=6, fields=fields)


@n_step.criterion(points=1.5)
def test_no_reward_goes_missing(draw: Draw) -> Iterator[Case]:
    """The rewards up to each episode_over add up to that episode's total."""
    for n, endings in ((3, "...D.D"), *((n, "D.D....D..D") for n in draw.sizes(2, 1, large=4))):
        yield Case.of(sources.n_step_score, **_window(draw, n, endings))


@n_step.criterion(points=0.5)
def test_n_step_episode_total(draw: Draw) -> Iterator[Case]:
    """run_episode gives an n-step source's episodes their undiscounted totals too."""
    for n in draw.sizes(2, large=3):
        yield Case.of(sources.n_step_totals, **_window(draw, n, "...D.D"))


@n_step.criterion(points=0.25)
def test_transition_info(draw: Draw) -> Iterator[Case]:
    """get_transition_info gives the reward, next_state and done of the latest row."""
    for n in draw.sizes(2, large=3):
        yield Case.of(sources.transition_info, **_window(draw, n, "." * n + "D"))
    yield Case.of(sources.transition_info, **_window(draw, 2, "..TB"))


@n_step.criterion(points=0.25)
def test_n_step_passes_device(draw: Draw) -> Iterator[Case]:
    """The agent is called with the device that the n-step source's step was given."""
    yield from _devices(draw, "step")


def _lists(draw: Draw, endings: str, episodes: int, passes: int) -> Case:
    steps = draw.episodes(endings)
    return Case.of(sources.episode_lists, steps=steps, episodes=episodes, passes=passes)


@stream.criterion(points=1, basic=True)
def test_whole_episodes(draw: Draw) -> Iterator[Case]:
    """The stream yields a list of as many whole episodes as were asked for."""
    for endings in (*_endings(draw, "D"), "..D"):
        yield _lists(draw, endings, endings.count("D"), passes=1)


@stream.criterion(points=0.5)
def test_each_pass_is_new(draw: Draw) -> Iterator[Case]:
    """Each pass plays the next episodes, and does not change the earlier lists."""
    yield _lists(draw, ".D..DD", episodes=1, passes=3)
    yield _lists(draw, ".DD..D.D", episodes=2, passes=2)


@stream.criterion(points=0.5)
def test_stream_splits_at_time_limit(draw: Draw) -> Iterator[Case]:
    """A time limit closes an episode too."""
    for endings in _endings(draw, "T"):
        yield _lists(draw, endings, endings.count("T"), passes=1)


@stream.criterion(points=0.25)
def test_stream_passes_device(draw: Draw) -> Iterator[Case]:
    """The agent is called with the stream's device."""
    yield from _devices(draw, "__iter__")


@dataset.criterion(points=0.5, basic=True)
def test_feeds_a_data_loader(draw: Draw) -> Iterator[Case]:
    """Each pass of a DataLoader gets the items of a new call of generate_batch."""
    for count in draw.sizes(3, large=7):
        yield Case.of(loading.epochs, items=draw.numbers(2 * count), per_pass=count, batch_size=2)


@dataset.criterion(points=0.5)
def test_makes_items_on_demand(draw: Draw) -> Iterator[Case]:
    """An item is made only when it is asked for."""
    for count in draw.sizes(5, large=7):
        yield Case.of(loading.laziness, items=draw.numbers(count), batch_size=2)


@collate.criterion(points=0.5, basic=True)
def test_stacks_fields(draw: Draw) -> Iterator[Case]:
    """Each field is stacked in order, from Transitions or plain tuples, with any kind of flag."""
    forms = (USUAL_FORM, PLAIN_TUPLES, "flags as numpy.bool_", "flags as 0 and 1")
    for count, form in zip((2, 3, 1, *draw.sizes(2, large=6)[-1:]), forms, strict=True):
        yield Case.of(loading.values, steps=draw.transitions(count), form=form, fields=list(FIELDS))


@collate.criterion(points=1)
def test_collate_keeps_steps(draw: Draw) -> Iterator[Case]:
    """The batch carries each row's steps."""
    for count in draw.sizes(3, large=6):
        rows = [row | {"steps": 1 + (t + 2) % 4} for t, row in enumerate(draw.transitions(count))]
        yield Case.of(loading.values, steps=rows, form=USUAL_FORM, fields=["steps"])


@collate.criterion(points=0.5)
def test_collate_ignores_truncated(draw: Draw) -> Iterator[Case]:
    """truncated does not change the batch's done."""
    yield Case.of(loading.values, steps=draw.episodes(".TDB"), form=USUAL_FORM, fields=["done"])


@collate.criterion(points=0.5)
def test_collate_dtypes(draw: Draw) -> Iterator[Case]:
    """reward and done are floats, while states and actions keep their dtype."""
    for dtype in ("uint8", "float32", "float64"):
        yield Case.of(loading.dtypes, steps=draw.transitions(2), state_dtype=dtype)


def _scripts(draw: Draw, *endings: str) -> dict[str, list[Step]]:
    steps = iter(draw.episodes("".join(endings)))
    return {f"env_{i}": [next(steps) for _ in letters] for i, letters in enumerate(endings)}


@vector.criterion(points=1, basic=True)
def test_transition_for_each_environment(draw: Draw) -> Iterator[Case]:
    """Within episodes, each call gives every environment's step under its index."""
    for mode, count in zip(MODES, (2, draw.sizes(1, large=3)[-1]), strict=True):
        scripts = _scripts(draw, *["..."] * count)
        yield Case.of(vector_sources.calls, mode=mode, fields=list(FIELDS), **scripts)


@vector.criterion(points=0.5, basic=True)
def test_agent_drives_every_environment(draw: Draw) -> Iterator[Case]:
    """The agent sees all the states and the device, and each environment gets its action."""
    for mode, device in zip(MODES, ("cuda", "cpu"), strict=True):
        scripts = _scripts(draw, "..", "..")
        yield Case.of(vector_sources.conversation, mode=mode, device=device, **scripts)


def _across_endings(draw: Draw, mode: str, letter: str) -> Iterator[Case]:
    """Environments end alone, together, and twice in a row."""
    layouts: list[tuple[str, ...]] = [(".E..", "...."), ("EE..", "E.E.")]
    layouts += [("..E.E..", "E.EE..E", ".E..E..")] * len(draw.sizes(large=1))
    for layout in layouts:
        scripts = _scripts(draw, *(letters.replace("E", letter) for letters in layout))
        yield Case.of(vector_sources.calls, mode=mode, fields=["state", "next_state"], **scripts)


@vector.criterion(points=1)
def test_next_step_autoreset(draw: Draw) -> Iterator[Case]:
    """Under NextStep, the call that only resets an environment gives no transition for it."""
    yield from _across_endings(draw, "NextStep", "D")


@vector.criterion(points=1)
def test_same_step_autoreset(draw: Draw) -> Iterator[Case]:
    """Under SameStep, no step is left out, and an episode ends in its true final state."""
    yield from _across_endings(draw, "SameStep", "D")


@vector.criterion(points=2)
def test_autoreset_at_time_limit(draw: Draw) -> Iterator[Case]:
    """In both modes, the reset after a time limit is handled like the one after termination."""
    for mode in MODES:
        yield from _across_endings(draw, mode, "T")


@vector.criterion(points=2)
def test_vector_flags(draw: Draw) -> Iterator[Case]:
    """Each environment's done is its terminated, and its truncated is kept."""
    for mode in MODES:
        scripts = _scripts(draw, "T", "D", "B", ".")
        yield Case.of(vector_sources.calls, mode=mode, fields=["done", "truncated"], **scripts)


def _vector_forms(draw: Draw, mode: str, states_as: str, actions_as: str) -> Case:
    forms = {"states_as": states_as, "actions_as": actions_as}
    return Case.of(vector_sources.other_forms, mode=mode, **forms, **_scripts(draw, "...", "..."))


@vector.criterion(points=0.5)
def test_vector_transitions_never_change(draw: Draw) -> Iterator[Case]:
    """A transition keeps its values when the environments or the agent reuse their arrays."""
    yield _vector_forms(draw, "NextStep", REUSED, FRESH)
    yield _vector_forms(draw, "SameStep", FRESH, REUSED)
    yield Case.of(vector_sources.reused_tensor, mode="NextStep", **_scripts(draw, "..", ".."))


@vector.criterion(points=0.25)
def test_vector_actions_from_gpu(draw: Draw) -> Iterator[Case]:
    """The agent's actions may be a tensor, on the GPU or with gradients."""
    for mode, form in zip(MODES, TENSORS, strict=True):
        yield _vector_forms(draw, mode, FRESH, form)
