"""What differs in a lesson's first edition, so that a course keeps its exercises and its points.

A lesson names its edition, and the build writes it into the notebooks. The graders declare the
latest one.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from autograder.course import layout
from autograder.files.text import decode, parse_json
from student_kit.checks.answer_key import ExerciseKey

Exercise = TypeVar("Exercise", bound=Any)  # a dataclass with a name and criteria

FIRST, LATEST = 1, 2

# The exercise that the first edition does not have.
ADDED = {"03_per": "prioritized_step", "08_agents": "ppo_update"}
# The file of course_lib that it shows, although that now holds an answer.
SHOWN = {"08_agents": "actor_critic.py"}
# The criteria that had these points in it.
POINTS: dict[str, dict[float, str]] = {
    "01_replay": {
        1: "truncated_is_not_done",
        3: "stores_fields",
    },
    "02_nstep": {
        1: "no_future_after_done leaves_inputs_alone target_on_gpu",
    },
    "03_per": {
        0.5: "sign_does_not_matter errors_in_any_form refused_row_gets_no_priority "
        "draws_follow_the_seed takes_errors_from_gpu n_step_endings "
        "every_row_gets_a_priority n_step_seed_and_dtypes n_step_on_gpu reads_any_cfg "
        "refuses_bad_nstep",
        1: "repeated_slot_counts_once sums_do_not_drift never_an_empty_leaf "
        "draws_stored_rows updates_named_rows one_weight_per_row largest_weight_is_one "
        "refuses_bad_error samples_on_gpu weighted_mean_square stores_n_step_rows "
        "n_step_priorities builds_replay_buffers builds_ppo_buffer",
        1.5: "finds_by_priority priority_formula weight_formula",
    },
    "04_ppo_gae": {
        0.5: "refuses_mismatched_shapes loss_on_gpu rollout_in_any_form dataset_is_a_copy "
        "keeps_no_graph refuses_bad_step",
        1: "clips_pessimistically rollout_time_limit returns partly_filled rollout_on_gpu",
        2: "time_major_rows",
    },
    "05_devices": {
        1: "no_upload_race download_has_finished one_copy_per_field unpacks_in_order "
        "can_be_duplicated duplicate_has_own_cache keeps_containers builds_new_containers "
        "to_any_device",
    },
    "06_sources": {
        0.5: "autoreset_at_time_limit vector_flags step_passes_device episode_passes_device "
        "n_step_passes_device stream_passes_device vector_actions_from_gpu "
        "transition_info",
        1: "transitions_never_change takes_actions_from_gpu feeds_a_data_loader seeds_once "
        "each_pass_is_new stacks_fields",
    },
    "07_recurrent": {
        0.5: "gradients_flow_through_time chunks_start_from_stored_state log_probs_on_gpu "
        "entropy_on_gpu max_on_gpu returns_on_gpu rollout_on_gpu chunks_on_gpu "
        "unroll_on_gpu leaves_logits_alone max_leaves_values_alone refuses_broadcasting "
        "full_buffer_warns remember_refuses_bad_step keeps_float64 remembers_any_form "
        "normalizes_without_nan one_step_rollout",
        1: "bootstraps_at_time_limit best_legal_value counts_until_full "
        "survives_later_writes unpacks_what_was_stored",
        1.5: "resets_at_episode_end",
    },
    "08_agents": {
        0.5: "keeps_other_files makes_and_reuses_folder notices_flipped_bit gpu_numbers_repeat "
        "state_moves_between_machines reset_is_truncation refreshes_target",
        1: "switches_training_off restores_earlier_mode restores_after_exception "
        "act_is_batch_of_one observe_is_batch_of_one loads_in_place nested_mixins "
        "skips_none unwraps_parallel refuses_cycle gpu_files_load_on_cpu "
        "parts_keep_their_device survives_exception saves_again_after_kill names_bad_file "
        "failed_load_changes_nothing runs_no_pickled_code state_is_plain_data "
        "steps_shared_network local_catches_up",
        1.5: "survives_kill online_chooses_target_values",
    },
}


def in_first(exercises: Sequence[Exercise], assignment: str) -> list[Exercise]:
    """Return the graders' exercises, or their recorded examples, as the first edition has them."""
    groups = POINTS.get(assignment, {}).items()
    points = {name: float(worth) for worth, names in groups for name in names.split()}
    return [
        replace(e, criteria=[replace(c, points=points.get(c.name, c.points)) for c in e.criteria])
        for e in exercises
        if e.name != ADDED.get(assignment)
    ]


def of_notebook(data: Any) -> int:
    match data:
        case {"metadata": {"rlcourse": {"edition": int(edition)}}}:
            return edition
    return FIRST


def released(assignment: str, course: Path | None) -> int:
    """A course that has no readable notebook of its own grades with the kit's, or not at all."""
    with suppress(OSError, ValueError):
        if course:
            saved = layout.student_notebook(assignment, course).read_bytes()
            return of_notebook(parse_json(decode(saved).text))
    return LATEST


def examples(keys: list[ExerciseKey], assignment: str, course: Path | None) -> list[ExerciseKey]:
    """Return recorded examples as they are in the edition that the course has released."""
    return in_first(keys, assignment) if released(assignment, course) == FIRST else keys
