"""Known mistakes in 09_episodes."""

from autograder.grading.mistake import Mistake, forms

_OFFSETS = "torch.arange(1 - k, 1, device=t.device)"
_PADDED = "torch.maximum(wanted, first[:, None])"
_CROSSING = ["repeats_first_frame", "stack_wraps", "stacks_stay_in_episode"]
_RING = "self.ring_size = self.capacity + self.k"
_FRAMES_END = "if step.done or step.truncated:"
_FINAL = "self.final_frames[slot] = step.next_state"
_START = "self.episode_start = t + 1"
_AHEAD = "self.frames[(t + 1) % self.ring_size] = step.next_state"
_FORGET = "self.final_frames.pop(slot, None)"
_NEWEST_APART = {  # a correct way, in which the newest step's next frame waits among the final ones
    _AHEAD: _FINAL,
    _FORGET: f"{_FORGET}\nif t > self.episode_start:\n"
    "    self.final_frames.pop((t - 1) % self.ring_size, None)",
}
_NEXT_STACK = "torch.cat([state[:, 1:], newest[:, None]], dim=1)"
_DISTANCE = "(batch.next_state[:, :goal_size] - goal).norm(dim=1)"
_REWARD = "torch.where(chosen, reached - 1, batch.reward)"
_DONE = "torch.where(chosen, reached, batch.done)"
_PART = "(u * (last - t + 1)).long()"
_GOALS_END = "if step.truncated or step.done:"
_GOAL = "self.next_states[givers, : self.goal_size]"
_CHOSEN = "self.uniform(batch_size) < self.share"

_ORDER = ["oldest_frame_first", "repeats_first_frame", "stack_wraps", "rebuilds_stacks"]
_CANDIDATES = ["own_step_to_last", "future_wraps", "goals_from_the_future"]

_NO_FINAL_FRAME = (
    "final_frame_lost",
    "At an ending, next_state does not hold the episode's final frame. That frame is no step's "
    "state, and the next slot is for the first frame after the reset. So it needs its own place.",
)
_CROSSES_TIME_LIMIT = (
    "crosses_time_limit",
    "A time limit does not end an episode as a termination does. Check each place where you look "
    "only at done. The environment is reset after a time limit too.",
)

MISTAKES = [
    # Which slots make a stack
    Mistake(
        "newest_frame_first",
        "The stack starts with the newest frame. The agent saw the oldest first, so for the "
        "network every movement would run backwards.",
        costs=_ORDER,
        edits={_OFFSETS: "-torch.arange(k, device=t.device)"},
    ),
    Mistake(
        "stack_ends_before_t",
        "The stack ends one step too early. Its newest frame is the frame of step t itself.",
        costs=[*_ORDER, "stacks_stay_in_episode", "whole_stacks_at_cursor"],
        edits={_OFFSETS: "torch.arange(-k, 0, device=t.device)"},
    ),
    *forms(
        "stack_crosses_reset",
        "A stack reaches back before the first step of its episode. The agent never saw those "
        "frames together: after a reset, the first frame is repeated.",
        (_CROSSING, {_PADDED: "wanted"}),
        (_CROSSING, {_PADDED: "wanted.clamp(min=0)"}),
    ),
    Mistake(
        "compares_slots",
        "Slots are compared, but a smaller slot is not always an earlier step. Compare step "
        "numbers, and turn them into slots at the very end.",
        costs=["repeats_first_frame", "stack_wraps", "stacks_stay_in_episode", "reuses_slots"],
        edits={_PADDED: "torch.maximum(wanted % ring_size, first[:, None] % ring_size)"},
    ),
    Mistake(
        "offsets_made_on_cpu",
        "Your code raises an error when the inputs are on the GPU. Check whether a tensor that is "
        "made on the CPU meets them. Give a new tensor the device of the inputs.",
        costs=["stack_on_gpu"],
        edits={_OFFSETS: "torch.arange(1 - k, 1)"},
    ),
    # The frame buffer
    Mistake(
        "episode_start_never_moves",
        "The buffer treats all steps as one episode, so stacks mix frames from before and after a "
        "reset. Each step must remember where its own episode began.",
        costs=["stacks_stay_in_episode"],
        edits={_START: "pass"},
    ),
    Mistake(
        "episode_starts_too_early",
        "A new episode's stacks hold a frame of the old episode. The step with the flag is the "
        "last of its episode, and the step after it is the first of the next.",
        costs=["stacks_stay_in_episode"],
        edits={_START: "self.episode_start = t"},
    ),
    Mistake(
        *_NO_FINAL_FRAME,
        costs=["true_next_frame"],
        edits={_FINAL: _AHEAD},
    ),
    Mistake(
        *_NO_FINAL_FRAME,
        costs=["true_next_frame"],
        edits={_FINAL: "pass"},
    ),
    Mistake(
        "newest_step_has_no_next_frame",
        "The newest row has the wrong next frame. Check whether it is read from a slot that this "
        "step did not write. The next step has not arrived, so add must keep this step's "
        "next_state.",
        costs=["true_next_frame", "reuses_slots"],
        edits={_AHEAD: "pass"},
    ),
    Mistake(
        "next_stack_does_not_move",
        "next_state does not continue state. Check which frame you drop, and where the new one "
        "goes. The oldest frame leaves, the others move by one place, and the new frame comes "
        "last.",
        costs=["next_stack"],
        edits={_NEXT_STACK: _NEXT_STACK.replace("1:", ":-1")},
    ),
    Mistake(
        *_CROSSES_TIME_LIMIT,
        costs=["either_flag_ends_episode"],
        edits={_FRAMES_END: _FRAMES_END.replace(" or step.truncated", "")},
    ),
    *(
        Mistake(
            "ring_too_small",
            "The stacks of the oldest rows hold wrong frames once the ring has wrapped. Count the "
            "frames that capacity rows need: also those before the oldest step, and the one after "
            "the newest. Use that size wherever a frame's slot is computed.",
            costs=["whole_stacks_at_cursor"],
            edits={_RING: f"self.ring_size = self.capacity + {extra}"} | more,
        )
        for extra, more in (("0", {}), ("1", {}), ("self.k - 1", {}), ("0", _NEWEST_APART))
    ),
    Mistake(
        "old_ending_stays",
        "Once slots are used again, rows have wrong frames, or the memory keeps growing. Check "
        "whether the final frame of an old step is still kept. When a slot is used again, all "
        "that belonged to its old step must go.",
        costs=["reuses_slots"],
        edits={_FORGET: "pass"},
    ),
    Mistake(
        "stores_frames_twice",
        "The buffer takes the memory of about two frames per step. Check whether it keeps a next "
        "frame for every step. Inside an episode, that is the next step's own frame. Only the "
        "endings need another one.",
        costs=["stores_frames_once"],
        edits={_RING: f"{_RING}\nself.twins = torch.zeros(capacity, *self.state_shape).byte()"},
    ),
    Mistake(
        "frames_stored_as_floats",
        "uint8 frames come back as float32, or take four times their memory. Check that the "
        "storage is allocated with state_dtype, and that nothing casts the frames.",
        costs=["stores_frames_once", "images"],
        edits={"dtype=self.state_dtype": "dtype=torch.float32"},
    ),
    # Relabelling
    Mistake(
        "next_state_keeps_old_goal",
        "Only state gets the new goal. The target then bootstraps from the value of the old goal, "
        "which is another task.",
        costs=["goal_in_both_states"],
        edits={"next_state[chosen, -goal_size:] = goal[chosen]": "pass"},
    ),
    Mistake(
        "reward_not_renewed",
        "The row has a new goal, but its old reward. The purpose of a new goal is the reward that "
        "the step would have earned for it.",
        costs=["reward_for_new_goal", "measures_distance", "outcomes_fit_goals"],
        edits={_REWARD: "batch.reward"},
    ),
    Mistake(
        "reached_before_the_step",
        "The goal is compared with what state has achieved. A reward is for the action's result, "
        "which is next_state.",
        costs=["reward_for_new_goal", "measures_distance", "outcomes_fit_goals"],
        edits={_DISTANCE: _DISTANCE.replace("next_state", "state")},
    ),
    Mistake(
        "keeps_old_done",
        "done is still the one for the old goal. Reaching the goal is what ends an episode, so a "
        "new goal needs a new done.",
        costs=["done_for_new_goal", "measures_distance", "outcomes_fit_goals"],
        edits={_DONE: "batch.done"},
    ),
    Mistake(
        "done_is_never_cleared",
        "A row that misses its new goal is still done, because it reached the old one. With the "
        "new goal, the episode would have continued.",
        costs=["done_for_new_goal"],
        edits={_DONE: _DONE.replace("reached", "reached.maximum(batch.done)")},
    ),
    Mistake(
        "tolerance_not_included",
        "No row reaches its goal when the tolerance is 0. A distance that equals the tolerance "
        "counts as reached.",
        costs=[
            "reward_for_new_goal",
            "done_for_new_goal",
            "measures_distance",
            "outcomes_fit_goals",
        ],
        edits={"distance <= tolerance": "distance < tolerance"},
    ),
    *(
        Mistake(
            "another_distance",
            "The wrong rows count as having reached their goal. Check that the tolerance is "
            "compared with the Euclidean distance. That is the square root of the sum of the "
            "squared differences.",
            costs=["measures_distance"],
            edits={_DISTANCE: _DISTANCE.replace("norm(dim=1)", other)},
        )
        for other in ("square().sum(dim=1)", "abs().sum(dim=1)", "abs().amax(dim=1)")
    ),
    Mistake(
        "outcome_for_every_row",
        "Rows that are not chosen get a new reward and a new done too. They keep their real goal, "
        "so they must keep their real outcome.",
        costs=["other_rows_stay", "real_rows"],
        edits={_REWARD: "reached - 1", _DONE: "reached"},
    ),
    Mistake(
        "changes_its_inputs",
        "The call changes the caller's state or next_state. Check where you write the new goals. "
        "Assigning to an index changes the tensor itself, so work on a copy of each.",
        costs=["batch_is_left_alone"],
        edits={"batch.state.clone(), batch.next_state.clone()": "batch.state, batch.next_state"},
    ),
    # Which steps may give the goal
    Mistake(
        "last_step_never_chosen",
        "The last step is never chosen for an earlier row. Count the candidates again: both t and "
        "last are among them.",
        costs=_CANDIDATES,
        edits={_PART: "(u * (last - t)).long()"},
    ),
    Mistake(
        "own_step_never_chosen",
        "A row never gets the goal that its own step achieved. But that is the choice which earns "
        "the reward 0, and all other values are learned from it.",
        costs=_CANDIDATES,
        edits={_PART: "torch.minimum(1 + (u * (last - t)).long(), last - t)"},
    ),
    Mistake(
        "ends_get_half_a_part",
        "Rounding to the nearest step gives the first and the last candidate only half a part of "
        "the range. All parts must be equal.",
        costs=["own_step_to_last"],
        edits={_PART: "(u * (last - t)).round().long()"},
    ),
    Mistake(
        "step_number_as_float",
        "The choice changes when the step numbers are very large. Check whether one passes "
        "through a float32, which cannot hold every whole number above 17 million. Turn the small "
        "offset into an int before you add t.",
        costs=["large_step_numbers"],
        edits={"(t + ahead)": "(t + u * (last - t + 1)).long()"},
    ),
    # The hindsight buffer
    Mistake(
        *_CROSSES_TIME_LIMIT,
        costs=["goals_stay_in_episode"],
        edits={_GOALS_END: "if step.done:"},
    ),
    Mistake(
        "goals_from_later_episodes",
        "Goals come from later episodes. What was achieved after a reset did not follow from this "
        "row's action, so the candidates stop at the end of its episode.",
        costs=["goals_stay_in_episode"],
        edits={_GOALS_END: "if False:"},
    ),
    Mistake(
        "goal_from_state",
        "The goal is what a step had achieved before its action. Take it from next_state, or the "
        "episode's final result is never a goal.",
        costs=["goals_from_the_future"],
        edits={_GOAL: _GOAL.replace("next_states", "states")},
    ),
    Mistake(
        "future_is_one_step",
        "Each row gets only the goal of its own step. When a later step arrives, the earlier steps "
        "of its episode have a new last step too.",
        costs=["goals_from_the_future"],
        edits={"self.lasts[self.episodes[slots]]": "t"},
    ),
    Mistake(
        "share_the_wrong_way",
        "share is used as the part of the rows that keep their goal. It is the part that gets a "
        "new one.",
        costs=[
            *("goals_from_the_future", "goals_stay_in_episode", "outcomes_fit_goals"),
            *("real_rows", "share_of_new_goals"),
        ],
        edits={_CHOSEN: _CHOSEN.replace("<", ">")},
    ),
    Mistake(
        "one_number_for_two_choices",
        "The goals that a row can get change with share. Check whether one random number decides "
        "both whether a row is relabelled, and with which goal. Then the latest goals are never "
        "chosen. Draw two numbers.",
        costs=["share_of_new_goals"],
        edits={
            "future_slots(t, last, self.uniform(batch_size), self.capacity)": (
                "future_slots(t, last, u := self.uniform(batch_size), self.capacity)"
            ),
            _CHOSEN: "u < self.share",
        },
    ),
    Mistake(
        "goals_stay_on_cpu",
        "A buffer on the GPU raises an error. Check that all that goes into relabel is on one "
        "device. The batch is on the buffer's device, but the new goals or the mask may still be "
        "on the CPU.",
        costs=["hindsight_on_gpu"],
        edits={"goal.to(self.device)": "goal", "chosen.to(self.device)": "chosen"},
    ),
]
