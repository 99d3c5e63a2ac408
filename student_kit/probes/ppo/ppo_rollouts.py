"""Probes of what a rollout buffer stores and computes."""

from typing import Any

import numpy as np

from student_kit.checks.case import Record
from student_kit.probes import returned
from student_kit.probes.buffers import reading
from student_kit.probes.ppo.ppo_driver import PPODriver, arrays, as_rows
from student_kit.probes.ppo.ppo_feeding import Critic
from student_kit.probes.refusals import error_from, is_accident, is_refused


def _listed(column: np.ndarray) -> Any:
    return (column[:, 0] if column.shape[1] == 1 else column).round(5).tolist()


def _in_given_order(subject: PPODriver) -> reading.Columns:
    """Sort the dataset's rows as they were added, if their actions show that order."""
    given = np.array([row["action"] for row in subject.rows])
    columns = as_rows(subject.tensors(), len(given))
    if columns["action"].shape == given.shape:
        order = np.abs(given[:, None] - columns["action"]).max(axis=2).argmin(axis=1)
        if len(set(order)) == len(given):
            return {name: column[order] for name, column in columns.items()}
    return columns


def next_values(subject: PPODriver, starts: list[int]) -> Record:
    """We added these rows step by step, and called get_next_values with a critic for which a
    state's value is its first number, or 5 if it is all zeros.
    """
    found = {t: subject.buffer.get_next_values(Critic(subject.settings), t) for t in starts}
    return {f"next values of step {t}": returned.listed(values) for t, values in found.items()}


def critic_call(subject: PPODriver, critic_returns: str) -> Record:
    """We added these rows, called get_next_values for the last step, and looked at what the critic
    was given and at the shape of the result.
    """
    critic = Critic(subject.settings, column=critic_returns == "[rows, 1]")
    values = subject.buffer.get_next_values(critic, len(subject.steps) - 1)
    return {
        "the critic was given a list or a tuple": critic.was_given_a_list,
        "shape of the result": reading.shape_of(values, "the result"),
    }


def stored(subject: PPODriver, fields: list[str]) -> Record:
    """We added these rows step by step, computed the advantages, and made the dataset."""
    columns = as_rows(subject.tensors(), len(subject.rows))
    return {name: _listed(columns[name]) for name in fields}


def advantages(subject: PPODriver) -> Record:
    """We added these rows step by step, computed the advantages with a critic for which a state's
    value is its first number (or 5 if it is all zeros), and made the dataset.
    """
    return {"advantage": _listed(_in_given_order(subject)["advantage"])}


def beside_done_steps(subject: PPODriver) -> Record:
    """We added these rows to one buffer, and the same rows with no step done to another. Then we
    compared the advantages of environment 0, whose own rows are the same in both.
    """
    first = [row["env"] == 0 for row in subject.rows]

    def of_first(each: PPODriver) -> Record:
        return {"advantage in environment 0": _listed(_in_given_order(each)["advantage"][first])}

    varied = of_first(subject)  # read it now, in case the answer's buffers share their storage
    going_on = [row | {"done": False} for row in subject.rows]
    usual = of_first(PPODriver(subject.buffer_class, subject.settings, going_on))
    return reading.changes(usual, varied, "if no other environment is done")


def returns(subject: PPODriver) -> Record:
    """We added these rows step by step, computed the advantages, and made the dataset."""
    columns = _in_given_order(subject)
    return {"returns - advantage": _listed(columns["returns"] - columns["advantage"][:, :1])}


def shapes(subject: PPODriver) -> Record:
    """We added these rows step by step, and looked at the shapes of the dataset's items."""
    return {name: list(column.shape) for name, column in arrays(subject.tensors()).items()}


def one_too_many(subject: PPODriver) -> Record:
    """We filled the buffer with these rows, tried to add the first step again, and compared the
    dataset with that of an undisturbed buffer.
    """
    usual = subject.twin().contents()
    if not subject.refuses(subject.steps[0]):
        return {"add raised an error": False}
    record = subject.contrast(usual, subject.contents(), "without the refused step")
    return {"add raised an error": True} | record


def out_of_date(subject: PPODriver) -> Record:
    """We called make_dataset before any advantages were computed, after a step that was added
    since they were, and after clear.
    """
    young = subject.empty_twin().feed(subject.steps[:-1])
    make_dataset = young.buffer.make_dataset
    record = {"it raised an error before they were computed": is_refused(make_dataset)}
    is_refused(young.compute)  # a partly filled buffer is judged elsewhere
    young.add(subject.steps[-1])
    record["it raised an error after another add"] = is_refused(make_dataset)
    young.tensors()
    young.clear()
    return record | {"it raised an error after clear": is_refused(make_dataset)}


def accidents(subject: PPODriver) -> Record:
    """We filled the buffer with these rows, called make_dataset too early and add once too often,
    and looked at the errors, if any. Too early is also after a step that has no advantages yet.
    """
    early = error_from(subject.buffer.make_dataset)
    subject.tensors()
    late = accident_when_full(subject)
    young = subject.empty_twin().feed(subject.steps[:-1])
    is_refused(young.compute)  # a partly filled buffer is judged elsewhere
    stale = error_from(young.feed(subject.steps[-1:]).buffer.make_dataset)
    return {
        "make_dataset tripped over a missing value": isinstance(early, TypeError | AttributeError),
        "make_dataset tripped over old advantages": is_accident(stale) and not is_accident(early),
    } | late


def accident_when_full(subject: PPODriver) -> Record:
    """We filled the buffer with these rows, called add once more, and looked at any error."""
    error = error_from(lambda: subject.add(subject.steps[0]))
    return {"add tripped over an index": isinstance(error, IndexError) and "out of" in str(error)}
