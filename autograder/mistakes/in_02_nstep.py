"""Known mistakes in 02_nstep."""

from autograder.grading.mistake import Mistake

_ADD_REWARD = "total += self.gamma**k * reward"
_STOP = "if done:\n    return state, action, total, True"
_EACH_STEP = "for k, (_, _, reward, done) in enumerate(self.n_step_buffer):"
_ENDED = "return state, action, total, True"
_NOT_ENDED = "return state, action, total, False"
_WAITING = "(step.state, step.action, step.reward, step.done)"
_BASE = "ReplayBuffer.__init__(self, capacity, state_size, action_size, device, seed, **dtypes)"
_EPISODE_OVER = "episode_over = step.done or step.truncated"
_DRAIN = "while len(window) == self.n_step or (episode_over and window):"
_STORE = "super().add(Transition(state, action, reward, step.next_state, done, steps=len(window)))"
_STEPS = "steps=len(window)"
_DISCOUNT = "discount = gamma ** steps.to(reward.dtype)"
_TARGET = "reward + (1 - done) * discount * next_value.detach()"

# add stores what the handler returns, so a wrong sum shows wherever a row's reward is judged.
_ROW_REWARDS = ["sliding_window", "stops_at_termination", "stops_at_time_limit"]
_FLUSH = ["flushes_at_episode_end"]
_TIME_LIMIT = ["stops_at_time_limit", "counts_steps_at_time_limit"]

_SUMS_ACROSS = (
    "sums_across_episode_end",
    "The sum continues after a terminal step. The later rewards belong to another episode, and "
    "this action did not cause them.",
)
_ROWS_WAIT = (
    "rows_wait_for_next_episode",
    "Right after a terminal step, some steps of the episode have no row. Check whether they "
    "wait for the next episode to push them out, which may never come. Store them as soon as "
    "the episode ends.",
)
_KEEPS_ARRAY = (
    "keeps_callers_array",
    "The window keeps a reference to the caller's array. By the time the row is stored, the "
    "environment has overwritten it: copy a step as it arrives.",
)

MISTAKES = [
    # Folding a window
    Mistake(
        "rewards_not_discounted",
        "The rewards are summed as they are. A reward that comes k steps later counts gamma**k.",
        costs=["discounted_sum", *_ROW_REWARDS],
        edits={_ADD_REWARD: "total += reward"},
    ),
    Mistake(
        "discount_starts_at_gamma",
        "Every reward is discounted once too often. The oldest step's reward counts in full.",
        costs=["discounted_sum", *_ROW_REWARDS],
        edits={_ADD_REWARD: "total += self.gamma ** (k + 1) * reward"},
    ),
    Mistake(
        "discount_runs_backwards",
        "The newest reward counts in full and the oldest is discounted most. The row belongs to "
        "the oldest step, so the later rewards must count less.",
        costs=["discounted_sum", *_ROW_REWARDS],
        edits={_ADD_REWARD: "total = self.gamma * total + reward"},
    ),
    Mistake(
        "discount_does_not_compound",
        "Every later reward is discounted just once. Each further step multiplies by gamma again.",
        costs=["discounted_sum", *_ROW_REWARDS],
        edits={_ADD_REWARD: "total += self.gamma * reward if k else reward"},
    ),
    Mistake(
        "action_of_newest_step",
        "The action is the newest step's. A row says what followed from the first action in the "
        "first state.",
        costs=["oldest_state_and_action", "sliding_window"],
        edits={"(_, _, reward, done)": "(_, action, reward, done)"},
    ),
    Mistake(
        *_SUMS_ACROSS,
        costs=["sum_stops_at_done", "reports_done"],
        edits={_STOP: "", _NOT_ENDED: "return state, action, total, done"},
    ),
    Mistake(  # done itself is right
        *_SUMS_ACROSS,
        costs=["sum_stops_at_done"],
        edits={
            _STOP: "",
            _NOT_ENDED: "return state, action, total, any(step[3] for step in self.n_step_buffer)",
        },
    ),
    Mistake(
        "drops_terminal_reward",
        "The terminal step's reward is left out, and it is often the only one that matters. done "
        "ends what comes after a step, not the step itself.",
        costs=["sum_stops_at_done", "stops_at_termination"],
        edits={_ADD_REWARD: "total += 0.0 if done else self.gamma**k * reward"},
    ),
    Mistake(
        "misses_done_on_oldest_step",
        "A terminal step is not noticed at the front of the window. The oldest step can end an "
        "episode too.",
        costs=["sum_stops_at_done", "reports_done", "stops_at_termination"],
        edits={"if done:": "if done and k > 0:"},
    ),
    Mistake(
        "done_of_oldest_step",
        "done is False although a step after the oldest one is terminal. Check whether you return "
        "the oldest step's own flag. The row is terminal if any step that it spans is.",
        costs=["reports_done", "stops_at_termination", "stops_at_time_limit"],
        edits={_ENDED: _ENDED.replace("True", "k == 0")},
    ),
    Mistake(
        "done_of_newest_step",
        "done is False although a step before the newest one is terminal. Check whether you return "
        "the newest step's flag. done belongs to the step at which the sum stopped.",
        costs=["reports_done"],
        edits={_ENDED: _ENDED.replace("True", "self.n_step_buffer[-1][3]")},
    ),
    # Adding steps
    Mistake(
        "assumes_a_full_window",
        "Steps that end an episode lead to an IndexError. Check whether the code reads n_step "
        "entries: at the end of an episode the window holds fewer. Use the window's real length.",
        costs=[*_FLUSH, *_TIME_LIMIT, "stops_at_termination", "steps_in_any_form"],
        edits={
            _EACH_STEP: "window = "
            "[self.n_step_buffer[k] for k in range(self.n_step)]\n"
            "for k, (_, _, reward, done) in enumerate(window):"
        },
    ),
    Mistake(
        "window_never_fills",
        "Rows span only one step. Check whether each step is stored as soon as it arrives. While "
        "an episode goes on, a row has to wait until the window holds n_step steps.",
        costs=[*_ROW_REWARDS, "next_state", "counts_steps", "counts_steps_at_time_limit"],
        edits={_DRAIN: "while window:"},
    ),
    Mistake(
        "window_does_not_slide",
        "Only every n-th step gets a row. Windows overlap: after a row is stored, just the oldest "
        "step leaves.",
        costs=[*_FLUSH, "sliding_window"],
        edits={"window.popleft()": "window.popleft() if episode_over else window.clear()"},
    ),
    Mistake(
        "next_state_one_step_ahead",
        "next_state is the state after the row's first step, although the reward covers n steps. "
        "The rewards in between would be counted twice.",
        costs=["next_state", "stops_at_time_limit"],
        edits={"step.next_state": "window[1][0] if len(window) > 1 else step.next_state"},
    ),
    Mistake(
        "next_state_one_step_short",
        "next_state is the state in which the last step began. The row ends where that step led.",
        costs=["next_state", "stops_at_time_limit"],
        edits={"step.next_state": "step.state"},
    ),
    Mistake(
        "flush_drops_rows",
        "When an episode ends, rows are missing. Check that its last steps, which are nearest to "
        "its outcome, each start a shorter row. That holds for both kinds of ending.",
        costs=_FLUSH,
        edits={
            _DRAIN: "if episode_over and len(window) < self.n_step:\n    window.clear()\n"
            "while len(window) == self.n_step:",
            "window.popleft()": "window.clear() if episode_over else window.popleft()",
        },
    ),
    Mistake(
        "flush_drops_last_row",
        "An episode ends with one row too few. Check whether the flush stops one row early: the "
        "episode's very last step starts a row too.",
        costs=_FLUSH,
        edits={_STORE: f"if not (episode_over and len(window) == 1):\n    {_STORE}"},
    ),
    Mistake(
        "flush_stores_a_row_twice",
        "An episode that ends on a full window gets one row too many. Check whether its oldest "
        "step is stored twice: once as usual, and again by the flush.",
        costs=_FLUSH,
        edits={_STORE: f"{_STORE}\nif episode_over and len(window) == self.n_step:\n    {_STORE}"},
    ),
    Mistake(
        *_ROWS_WAIT,
        costs=_FLUSH,
        edits={"(episode_over and window)": "(step.truncated and window)"},
    ),
    Mistake(
        "short_episode_not_flushed",
        "Rows are missing after an episode that ends before the window has filled. Check that you "
        "flush at every ending, even if the window holds only one step.",
        costs=_FLUSH,
        edits={
            _EPISODE_OVER: "episode_over = step.truncated or (\n"
            "    step.done and len(window) == self.n_step\n)"
        },
    ),
    Mistake(
        "crosses_time_limit",
        "A row continues after a truncated step, into the next episode. A time limit ends the "
        "window just as termination does.",
        costs=_TIME_LIMIT,
        edits={_EPISODE_OVER: "episode_over = step.done"},
    ),
    Mistake(
        "time_limit_treated_as_terminal",
        "A row that ends at a time limit is marked done. The state still had a future; we only "
        "stopped watching, so the target must bootstrap.",
        costs=["stops_at_time_limit"],
        edits={_WAITING: "(step.state, step.action, step.reward, step.done or step.truncated)"},
    ),
    Mistake(
        "time_limit_hides_termination",
        "A step that is both done and truncated is stored as not done. The episode terminated, so "
        "it has no future, even though it also reached the time limit.",
        costs=["stops_at_time_limit"],
        edits={
            _WAITING: "(step.state, step.action, step.reward, step.done and not step.truncated)"
        },
    ),
    Mistake(
        "steps_not_set",
        "Every row says steps = 1, so its next_state would be discounted as if it were one step "
        "away. A Transition takes steps as a keyword.",
        costs=["counts_steps", "counts_steps_at_time_limit"],
        edits={_STEPS: "steps=1"},
    ),
    Mistake(
        "steps_always_n",
        "Rows that end early at a time limit still say steps = n_step, so their bootstrap is "
        "discounted too much. Count the steps that the row really spans.",
        costs=["counts_steps_at_time_limit"],
        edits={_STEPS: "steps=self.n_step"},
    ),
    Mistake(
        *_KEEPS_ARRAY,
        costs=["window_keeps_own_copy"],
        edits={"step.state": "transition[0]", "step.action": "transition[1]"},
    ),
    Mistake(
        "flag_compared_by_identity",
        "The rows change when a flag is not a Python bool. Environments also send numpy.bool_ and "
        "1. Check for a test such as `is True`, which is false for both, and so misses the ending.",
        costs=["steps_in_any_form"],
        edits={
            _EPISODE_OVER: "episode_over = transition[4] is True or "
            "getattr(transition, 'truncated', False) is True"
        },
    ),
    Mistake(
        "bad_step_enters_window",
        "add raises no error for a bad step, so the error comes later, from a good step, or not at "
        "all. Check every field, for its shape and for NaN, before you put a step in the window.",
        costs=["refuses_bad_step"],
        edits={
            "step = self.checked_copy(transition)": "try:\n"
            "    step = self.checked_copy(transition)\n"
            "except ValueError:\n"
            "    step = Transition.of(transition)"
        },
    ),
    Mistake(
        "device_not_passed_on",
        "Some or all fields of the batch are on the CPU although the buffer's device is the GPU. "
        "Check that the base class is told the device.",
        costs=["works_on_gpu"],
        edits={_BASE: _BASE.replace("device", "'cpu'")},
    ),
    # TD targets
    Mistake(
        "bootstraps_with_gamma",
        "The next value is discounted once, however far ahead it lies. It comes after all the "
        "rewards of its row, and steps says how many those are.",
        costs=["discounts_by_steps"],
        edits={_DISCOUNT: "discount = gamma"},
    ),
    Mistake(
        "one_discount_for_the_batch",
        "All rows are discounted alike. Rows that end early at a time limit span fewer steps, so "
        "each needs its own discount.",
        costs=["discounts_by_steps"],
        edits={_DISCOUNT: "discount = gamma ** int((steps * (1 - done)).max())"},
    ),
    Mistake(
        "bootstraps_after_done",
        "A terminal row still adds the next value. After termination no more reward can come.",
        costs=["no_future_after_done"],
        edits={"(1 - done) * discount": "discount"},
    ),
    Mistake(
        "done_erases_reward",
        "A terminal row's target is 0. done removes the future, not the reward that was earned.",
        costs=["no_future_after_done"],
        edits={_TARGET: "(1 - done) * (reward + discount * next_value.detach())"},
    ),
    Mistake(
        "gradient_through_target",
        "The target is still attached to the graph of next_value, so the optimizer would also "
        "pull the target towards the prediction.",
        costs=["target_is_constant"],
        edits={"next_value.detach()": "next_value"},
    ),
    *(
        Mistake(
            "changes_its_inputs",
            "An argument is changed in place, so the caller's batch is no longer what was sampled. "
            "+= and assigning to an index write into the tensor, also into a detached one.",
            costs=["leaves_inputs_alone"],
            edits={_TARGET: in_place},
        )
        for in_place in (
            "reward.add_((1 - done) * discount * next_value.detach())",
            "reward + discount * next_value.detach().mul_(1 - done)",
        )
    ),
    Mistake(
        "discounts_made_on_cpu",
        "td_target raises an error when its inputs are on the GPU. Check whether they meet a "
        "tensor that is made on the CPU. Compute from the tensors that you were given, and the "
        "result follows their device.",
        costs=["target_on_gpu"],
        edits={_DISCOUNT: "discount = gamma ** steps.cpu().to(reward.dtype)"},
    ),
    Mistake(
        *_ROWS_WAIT,
        costs=_FLUSH,
        edits={"(episode_over and window)": "(step.truncated and not step.done and window)"},
    ),
    Mistake(
        *_KEEPS_ARRAY,
        costs=["window_keeps_own_copy"],
        edits={_WAITING: "(*transition[:3], step.done)"},
    ),
]
