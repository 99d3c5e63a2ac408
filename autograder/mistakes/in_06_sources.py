"""Known mistakes in 06_sources."""

from autograder.grading.mistake import Mistake

_ASK = "action = numpy_copy(self.agent(self.state, device))"
_ACT = "step_env(self.env, action)"
_TRANSITION = "Transition(self.state, action, reward, numpy_copy(seen), done, truncated)"
_OVER = "episode_over = bool(done or truncated)"
_RESET = "self.state = numpy_copy(reset_env(self.env))"
_FIRST_RESET = "self.state = numpy_copy(reset_env(env, seed))"
_PLAY = "_, _, episode_over = self.step(device)"
_KEEP_ROWS = "self.ready.extend(self.window.push(transition))"
_SCORE = "return self.latest, earned, self.ended and not self.ready"
_COLLECT = "transition, _, episode_over = self.step(self.device)"
_GENERATE = "yield from self.generate_batch()"
_BATCH = "return Batch(state, action, reward.float(), next_state, done.float(), steps)"
_ASK_ALL = "actions = numpy_copy(self.agent(self.states, device))"
_ONLY_RESET = 'only_reset = self.mode == "NextStep" and self.just_ended[i]'
_ENDED = "self.just_ended[i] = dones[i] or truncated[i]"
_VECTOR_STEP = (
    "Transition(part_of(before, i), part_of(actions, i), rewards[i], next_state, dones[i], "
    "truncated[i])"
)

_PAST_TIME_LIMIT = [
    *("time_limit_ends_episode", "episode_stops_at_time_limit", "stream_splits_at_time_limit")
]
_STREAM = ["whole_episodes", "each_pass_is_new", "stream_splits_at_time_limit"]
_TOTALS = ["episode_total", "episode_stops_at_time_limit"]

_STALE_ARRAY = (
    "A transition changes when the environment or the agent reuses its arrays. Check for an array "
    "that is not copied, or is copied too late. Copy each state and action as it arrives, before "
    "the next step or reset. That includes the state that a reset gives."
)
_WAITS_FOR_DONE = (
    "An episode does not end at a time limit. Check whether your code looks only at done. A time "
    "limit ends an episode too, even though its last transition is not done."
)
_DEVICE = (
    "The agent is not told the device that the caller asked for, so a network on the GPU would be "
    "fed states on the CPU. Hand the device on at every level."
)
_TENSOR_ACTION = (
    "Your code raises an error when the agent's action is a tensor on the GPU, or one that "
    "requires grad. numpy can read neither. Check that the action is converted before it goes to "
    "the environment, or anywhere else that uses numpy."
)

MISTAKES = [
    # One step
    Mistake(
        "state_never_advances",
        "The agent is shown the episode's first state again and again. After a step, the current "
        "state is the one that this step led to.",
        costs=["reports_each_step", "agent_drives_the_environment", "rows_in_order"],
        edits={"self.state = transition.next_state": ""},
    ),
    Mistake(
        "state_advances_too_early",
        "A transition's state equals its next_state: the current state was replaced before the "
        "transition was made. The state is where the action was chosen.",
        costs=[
            "reports_each_step",
            "starts_new_episode",
            "time_limit_ends_episode",
            "rows_in_order",
        ],
        edits={_TRANSITION: _TRANSITION.replace("self.state", "numpy_copy(seen)")},
    ),
    Mistake(
        "agent_asked_twice",
        "The agent is asked twice for one step. An agent that explores may answer differently, and "
        "then the stored action is not the one that was taken.",
        costs=["agent_drives_the_environment"],
        edits={_ACT: "step_env(self.env, numpy_copy(self.agent(self.state, device)))"},
    ),
    Mistake(
        "no_reset_after_ending",
        "After an ending the source continues from the final state. A single environment does not "
        "reset itself, and what it does if you step it after its end is undefined.",
        costs=["starts_new_episode", "time_limit_ends_episode"],
        edits={_RESET: ""},
    ),
    Mistake(
        "reset_state_as_next_state",
        "An episode's last transition leads to the first state of the next episode. That jump "
        "never happened, and after a time limit the target would bootstrap from it.",
        costs=["keeps_final_state", "rows_at_time_limit"],
        edits={_RESET: f"{_RESET}\ntransition = transition.replace(next_state=self.state)"},
    ),
    Mistake(
        "time_limit_stored_as_done",
        "A time limit is stored as done, which tells the learner that the state has no future. It "
        "has one: we only stopped watching. The two flags travel separately.",
        costs=["time_limit_is_not_done", "rows_at_time_limit"],
        edits={_TRANSITION: _TRANSITION.replace("done", "done or truncated")},
    ),
    Mistake(
        "truncated_left_out",
        "The transition does not say that it was truncated, so an n-step window would continue "
        "into the next episode.",
        costs=["time_limit_is_not_done", "rows_at_time_limit"],
        edits={_TRANSITION: _TRANSITION.replace(", truncated", "")},
    ),
    Mistake(
        "plays_on_past_time_limit",
        _WAITS_FOR_DONE,
        costs=_PAST_TIME_LIMIT,
        edits={_OVER: "episode_over = bool(done)"},
    ),
    Mistake(
        "keeps_borrowed_array",
        _STALE_ARRAY,
        costs=["transitions_never_change"],
        edits={_TRANSITION: _TRANSITION.replace("numpy_copy(seen)", "seen")},
    ),
    Mistake(
        "keeps_borrowed_array",
        _STALE_ARRAY,
        costs=["transitions_never_change"],
        edits={
            _ASK: "action = self.agent(self.state, device)\n"
            "action = action if isinstance(action, np.ndarray) else numpy_copy(action)"
        },
    ),
    Mistake(
        "keeps_borrowed_array",
        _STALE_ARRAY,
        costs=["transitions_never_change"],
        edits={_RESET: "self.state = reset_env(self.env)"},
    ),
    Mistake(
        "seeds_every_episode",
        "A later reset gets the seed again, so that episode has the same start and the same "
        "random events as the first. Seed only once.",
        costs=["seeds_once"],
        edits={
            _FIRST_RESET: f"{_FIRST_RESET}\nself.seed = seed",
            _RESET: "self.state = numpy_copy(reset_env(self.env, self.seed))",
        },
    ),
    Mistake(
        "seed_not_used",
        "The first episode's reset does not get the seed, so a run cannot be repeated. In "
        "gymnasium, it is reset that takes the seed.",
        costs=["seeds_once"],
        edits={"reset_env(env, seed)": "reset_env(env)"},
    ),
    Mistake(
        "seed_zero_ignored",
        "With the seed 0, the first reset gets no seed. Check how you test for a seed: 0 is "
        "false, but only None means unseeded.",
        costs=["seeds_once"],
        edits={"reset_env(env, seed)": "reset_env(env, seed or None)"},
    ),
    Mistake(
        "device_not_passed_on",
        _DEVICE,
        costs=[f"{level}_passes_device" for level in ("step", "episode", "n_step", "stream")],
        edits={"self.agent(self.state, device)": 'self.agent(self.state, "cpu")'},
    ),
    Mistake(
        "tensor_given_to_environment",
        _TENSOR_ACTION,
        costs=["takes_actions_from_gpu"],
        edits={
            _ASK: "given = self.agent(self.state, device)\naction = numpy_copy(given)",
            _ACT: "step_env(self.env, given)",
        },
    ),
    # Whole episodes
    Mistake(
        "total_misses_last_reward",
        "The reward of the episode's last step is not in the total. The step that ends an episode "
        "still belongs to it.",
        costs=[*_TOTALS, "n_step_episode_total"],
        edits={"sum(self.rewards)": "sum(self.rewards[:-1])"},
    ),
    Mistake(
        "total_carries_over",
        "An episode's total includes the episodes before it. Each one starts from zero.",
        costs=[*_TOTALS, "n_step_episode_total"],
        edits={"float(sum(self.rewards)), []": "float(sum(self.rewards)), self.rewards"},
    ),
    Mistake(
        "plays_on_past_time_limit",
        _WAITS_FOR_DONE,
        costs=["episode_stops_at_time_limit", "n_step_episode_total"],
        edits={
            "episode_over = False\nwhile not episode_over:": "episode_over, total = False, 0.0\n"
            "while not episode_over:",
            _PLAY: "(_, _, reward, _, episode_over), _, _ = self.step(device)\ntotal += reward",
            "return self.last_total": "return total",
        },
    ),
    Mistake(
        "device_not_passed_on",
        _DEVICE,
        costs=["episode_passes_device"],
        edits={_PLAY: "_, _, episode_over = self.step()"},
    ),
    # N-step rows
    Mistake(
        "rewards_lost_while_window_fills",
        "A call that takes several steps reports the reward of only one. The others are in no "
        "call's reward, so each episode's score is wrong.",
        costs=["no_reward_goes_missing"],
        edits={"earned += reward": "earned = reward"},
    ),
    Mistake(
        "scores_the_folded_reward",
        "The reward beside the row is the row's own discounted sum. Rows overlap, so that counts "
        "most rewards several times. The score needs each plain reward exactly once.",
        costs=["no_reward_goes_missing"],
        edits={_SCORE: _SCORE.replace("earned", "self.latest.reward")},
    ),
    Mistake(
        "episode_over_repeats",
        "Every short row at the end of an episode says episode_over, so one episode is counted as "
        "several. Just one call may say it.",
        costs=["no_reward_goes_missing", "n_step_episode_total"],
        edits={"self.ended and not self.ready": "self.ended"},
    ),
    Mistake(
        "short_rows_dropped",
        "An ending finishes several rows at once, and only the first is ever returned. The others "
        "are the steps closest to the outcome: keep them for the following calls.",
        costs=["rows_at_episode_end", "rows_at_time_limit"],
        edits={_KEEP_ROWS: "self.ready.extend(self.window.push(transition)[:1])"},
    ),
    Mistake(
        "rows_newest_first",
        "The rows that an ending finishes come out in reverse. The oldest one is next.",
        costs=["rows_at_episode_end", "rows_at_time_limit"],
        edits={"self.ready.popleft()": "self.ready.pop()"},
    ),
    Mistake(
        "info_gives_state",
        "The info's next_state is not that of the latest row. Check whether it is the state in "
        "which the row starts, or comes from another step. A target needs the state where the row "
        "ends.",
        costs=["transition_info"],
        edits={"self.latest.next_state": "self.latest.state"},
    ),
    Mistake(
        "device_not_passed_on",
        _DEVICE,
        costs=["n_step_passes_device"],
        edits={"super().step(device)": "super().step()"},
    ),
    # Streams
    Mistake(
        "episode_misses_last_step",
        "The transition that ends an episode is not in its list, and it often has the reward that "
        "matters most.",
        costs=_STREAM,
        edits={"played.append(episode)": "played.append(episode[:-1])"},
    ),
    Mistake(
        "episodes_share_one_list",
        "All the episodes are one and the same list. Appending a list does not copy it, so each "
        "episode needs a new one.",
        costs=_STREAM,
        edits={
            "played = []": "played, episode = [], []",
            "episode, episode_over = [], False": "episode_over = False",
        },
    ),
    Mistake(
        "plays_on_past_time_limit",
        _WAITS_FOR_DONE,
        costs=["stream_splits_at_time_limit"],
        edits={_COLLECT: f"{_COLLECT}\nepisode_over = transition.done"},
    ),
    Mistake(
        "old_episodes_come_again",
        "The list is kept after its pass, so later passes repeat earlier episodes and change the "
        "list that the caller still holds.",
        costs=["each_pass_is_new"],
        edits={"played = []": 'played = vars(self).setdefault("played", [])'},
    ),
    Mistake(
        "device_not_passed_on",
        _DEVICE,
        costs=["stream_passes_device"],
        edits={"self.step(self.device)": "self.step()"},
    ),
    # The DataLoader
    Mistake(
        "generator_used_up",
        "A second pass has no data, and nothing raises an error. Check whether you keep one "
        "generator. A finished one stays empty, so each pass needs a new call of generate_batch.",
        costs=["feeds_a_data_loader"],
        edits={_GENERATE: 'yield from vars(self).setdefault("items", self.generate_batch())'},
    ),
    Mistake(
        "items_made_in_advance",
        "All the items are made before the first is returned. They then come from the policy as "
        "it was before any update, and an endless generator would never return.",
        costs=["makes_items_on_demand"],
        edits={_GENERATE: "yield from list(self.generate_batch())"},
    ),
    Mistake(
        "collate_loses_steps",
        "The batch does not have the rows' steps. Unpacking a Transition gives five items, and "
        "steps is not among them; without it, an n-step target is discounted wrongly.",
        costs=["collate_keeps_steps"],
        edits={"row.steps": "1"},
    ),
    Mistake(
        "collate_merges_flags",
        "A truncated row is marked done. A truncated row must still bootstrap.",
        costs=["collate_ignores_truncated"],
        edits={"float(row.done)": "float(row.done or row.truncated)"},
    ),
    Mistake(
        "done_stays_bool",
        "done is a tensor of bools, for which torch refuses 1 - done.",
        costs=["collate_dtypes"],
        edits={"done.float()": "done.bool()"},
    ),
    Mistake(
        "everything_becomes_float",
        "At least one of state, next_state and action loses its dtype. As floats, frames take "
        "four times the memory, and an action cannot be used as an index.",
        costs=["collate_dtypes"],
        edits={
            _BATCH: "return Batch(state.float(), action.float(), reward.float(), "
            "next_state.float(), done.float(), steps)"
        },
    ),
    # Vector environments
    Mistake(
        "autoreset_step_stored",
        "Under NextStep, the call after an ending is stored as a transition. The environment only "
        "reset then and ignored the action, so that jump from final to first state is false.",
        costs=["next_step_autoreset", "autoreset_at_time_limit"],
        edits={_ONLY_RESET: "only_reset = False"},
    ),
    Mistake(
        "first_step_skipped",
        "The call after an ending is skipped under SameStep too. There the reset has already "
        "happened, so that call is the real first step of the new episode.",
        costs=["same_step_autoreset", "autoreset_at_time_limit"],
        edits={_ONLY_RESET: "only_reset = self.just_ended[i]"},
    ),
    Mistake(
        "skips_every_environment",
        "When one environment resets, the steps of all are dropped. The others went on as usual.",
        costs=["next_step_autoreset", "autoreset_at_time_limit"],
        edits={
            "transitions = {}": "transitions, any_ended = {}, any(self.just_ended)",
            _ONLY_RESET: 'only_reset = self.mode == "NextStep" and any_ended',
        },
    ),
    Mistake(
        "final_obs_ignored",
        "Under SameStep, the state that comes with an ending already belongs to the next episode. "
        "The true final state is in the info.",
        costs=["same_step_autoreset", "autoreset_at_time_limit"],
        edits={'next_state = info["final_obs"][i]': "pass"},
    ),
    Mistake(
        "autoreset_only_after_done",
        "The reset after a time limit is not handled like the one after termination. Check that "
        "both flags count as an ending: a vector environment resets after either.",
        costs=["autoreset_at_time_limit"],
        edits={_ENDED: "self.just_ended[i] = dones[i]"},
    ),
    Mistake(
        "vector_time_limit_as_done",
        "A time limit is stored as done. It ends the episode, but the final state keeps its value.",
        costs=["vector_flags"],
        edits={_VECTOR_STEP: _VECTOR_STEP.replace("dones[i]", "self.just_ended[i]")},
    ),
    Mistake(
        "keeps_borrowed_array",
        _STALE_ARRAY,
        costs=["vector_transitions_never_change"],
        edits={"self.states, numpy_copy(seen)": "self.states, seen"},
    ),
    Mistake(
        "device_not_passed_on",
        _DEVICE,
        costs=["agent_drives_every_environment"],
        edits={"self.agent(self.states, device)": 'self.agent(self.states, "cpu")'},
    ),
    Mistake(
        "tensor_given_to_environment",
        _TENSOR_ACTION,
        costs=["vector_actions_from_gpu"],
        edits={
            _ASK_ALL: "given = self.agent(self.states, device)\nactions = numpy_copy(given)",
            "step_env(self.envs, actions)": "step_env(self.envs, given)",
        },
    ),
]
