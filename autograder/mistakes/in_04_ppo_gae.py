"""Known mistakes in 04_ppo_gae."""

from autograder.grading.mistake import Mistake

_DELTAS = "deltas = rewards + gamma * (1 - dones) * next_values - values"
_FADE = "fade = gamma * gae_lambda * (1 - dones) * (1 - truncated)"
_LOOP = "for t in reversed(range(len(deltas) - 1)):"
_TRACE = "advantages[t] += fade[t] * advantages[t + 1]"
_START = "advantages = deltas.detach()"
_RATIO = "ratio = torch.exp(log_prob - old_log_prob)"
_CLIP = "clipped = ratio.clamp(1 - clip_range, 1 + clip_range)"
_SMALLER = "torch.minimum(ratio * advantage, clipped * advantage)"
_DETACH = "old_log_prob, advantage = old_log_prob.detach(), advantage.detach()"

# Each idea has a criterion for compute_gae, and one for the buffer.
_FADING = ["fading_trace", "rollout_advantages"]
_STOPPING = ["trace_stops_at_done", "rollout_termination"]
_TIME_LIMIT = ["time_limit", "rollout_time_limit"]
_EVERY_TRACE = [*_FADING, *_STOPPING, *_TIME_LIMIT]
_ASKS_CRITIC = ["next_value_of_last_step", "next_value_at_time_limit", "rollout_advantages"]

_TRACE_RUNS_THROUGH_ENDING = (
    "trace_runs_through_ending",
    "The trace continues after the end of an episode. It is not enough to remove the bootstrap: "
    "at either kind of ending, the next episode's errors must not flow back into this one.",
)
# These ideas can go wrong in the buffer too, where they leave the same records.
_TIME_LIMIT_IS_TERMINAL = (
    "time_limit_is_terminal",
    "A truncated step loses its bootstrap, as if the episode had terminated. A time limit stops "
    "the trace, but the episode had a future, and its value is V(next_state).",
)
_BOOTSTRAPS_FROM_NEXT_EPISODE = (
    "bootstraps_from_next_episode",
    "A truncated step bootstraps from the following row's value, which is the start of a new "
    "episode. It needs the value of its own next_state.",
)
_BOOTSTRAPS_FROM_TERMINAL_STATE = (
    "bootstraps_from_terminal_state",
    "A terminal step still adds the next value. Nothing follows a terminal state, whatever value "
    "the critic gives it.",
)
_TIME_LIMIT_IGNORED = (
    "time_limit_ignored",
    "A truncated step is treated like any other, so it bootstraps from a new episode's first "
    "state and collects that episode's errors. Does the flag reach your sum?",
)

_UNKNOWN = "unknown = (self.truncated[t].bool() | is_last) & ~self.dones[t].bool()"
_PARTS = "tuple(part[t][unknown] for part in self.next_states)"
_IS_LAST = "is_last = t == self.steps - 1"
_ASKED = "asked.reshape(len(parts[0])).to(next_values)"
_RETURNS = "self.returns = self.advantages + values"
_COLUMN = "column[: self.steps].flatten(0, 1).clone()"
_STORED = "stored = *self.states, self.actions, self.log_probs, self.values"
_FORGET = "self.advantages = self.returns = None"
_CALL_GAE = (
    "compute_gae(rewards, values, next_values, dones, truncated, self.gamma, self.gae_lambda)"
)
_ADVANCE = "self.steps += 1"
_NEXT_VALUES = (
    "next_values = torch.stack([self.get_next_values(agent, t) for t in range(self.steps)])"
)
_COLUMNS = "columns = *stored, self.advantages, self.returns"
_ORDER = "self.rng.permutation(self.size)"
_SPLIT = "tuple(column[rows] for column in dataset) for rows in order.split(batch_size)"

_DATASET_IS_A_VIEW = (
    "dataset_is_a_view",
    "At least one item of the dataset shares memory with the buffer, so the next rollout could "
    "overwrite it. Slicing and reshaping copy nothing.",
)

MISTAKES = [
    # GAE
    Mistake(
        *_TRACE_RUNS_THROUGH_ENDING,
        costs=_STOPPING,
        edits={_FADE: "fade = gamma * gae_lambda * (1 - truncated)"},
    ),
    Mistake(
        *_TRACE_RUNS_THROUGH_ENDING,
        costs=[*_STOPPING, *_TIME_LIMIT],
        edits={_FADE: "fade = gamma * gae_lambda * torch.ones_like(dones)"},
    ),
    Mistake(
        *_BOOTSTRAPS_FROM_TERMINAL_STATE,
        costs=["no_bootstrap_when_done", "rollout_termination"],
        edits={_DELTAS: "deltas = rewards + gamma * next_values - values"},
    ),
    Mistake(
        *_TIME_LIMIT_IS_TERMINAL,
        costs=_TIME_LIMIT,
        edits={_DELTAS: f"dones = torch.maximum(dones, truncated)\n{_DELTAS}"},
    ),
    Mistake(
        "trace_crosses_time_limit",
        "The trace continues after a truncated step. The steps after it belong to a new episode, "
        "and this action did not cause their errors.",
        costs=_TIME_LIMIT,
        edits={_FADE: "fade = gamma * gae_lambda * (1 - dones)"},
    ),
    Mistake(
        *_BOOTSTRAPS_FROM_NEXT_EPISODE,
        costs=_TIME_LIMIT,
        edits={_DELTAS: f"next_values = torch.cat([values[1:], next_values[-1:]])\n{_DELTAS}"},
    ),
    Mistake(
        *_TIME_LIMIT_IGNORED,
        costs=_TIME_LIMIT,
        edits={
            _DELTAS: f"next_values = torch.cat([values[1:], next_values[-1:]])\n{_DELTAS}",
            _FADE: "fade = gamma * gae_lambda * (1 - dones)",
        },
    ),
    Mistake(
        "time_limit_hides_termination",
        "A step that is both done and truncated bootstraps. An episode can terminate on the very "
        "last step that is allowed, and then there is no future.",
        costs=["no_bootstrap_when_done", "rollout_termination"],
        edits={_DELTAS: f"dones = dones * (1 - truncated)\n{_DELTAS}"},
    ),
    Mistake(
        "done_of_following_step",
        "Step t looks at the done flag of step t + 1. Some libraries store a flag that marks an "
        "episode's first step. Here, done belongs to the step that ended the episode.",
        costs=["no_bootstrap_when_done", "time_limit", *_STOPPING],
        edits={_DELTAS: f"dones = torch.cat([dones[1:], dones[-1:]])\n{_DELTAS}"},
    ),
    Mistake(
        "next_value_not_discounted",
        "The TD error adds the next value without a discount. It lies one step ahead, so it is "
        "discounted.",
        costs=["td_errors", *_FADING, *_TIME_LIMIT],
        edits={_DELTAS: "deltas = rewards + (1 - dones) * next_values - values"},
    ),
    Mistake(
        "returns_instead_of_advantages",
        "These are the advantages plus the values. An advantage says how much better things went "
        "than the critic expected, so the value stays subtracted.",
        costs=["td_errors", "no_bootstrap_when_done", *_EVERY_TRACE],
        edits={"return advantages": "return advantages + values.detach()"},
    ),
    Mistake(
        "trace_ignores_lambda",
        "The trace is multiplied by gamma only. That is GAE with lambda = 1, and gae_lambda has "
        "no effect.",
        costs=["td_errors", "fading_trace", "rollout_advantages"],
        edits={_FADE: "fade = gamma * (1 - dones) * (1 - truncated)"},
    ),
    Mistake(
        "trace_ignores_gamma",
        "The trace is multiplied by lambda only. A later error is also further in the future, so "
        "it is discounted as well.",
        costs=_FADING,
        edits={_FADE: "fade = gae_lambda * (1 - dones) * (1 - truncated)"},
    ),
    Mistake(
        "trace_runs_forwards",
        "Each step gets just one later error. A step builds on the finished advantage of the step "
        "after it, so think about which of the two must be computed first.",
        costs=_EVERY_TRACE,
        edits={_LOOP: "for t in range(len(deltas) - 1):"},
    ),
    Mistake(
        "first_step_gets_no_trace",
        "Step 0 gets only its own TD error. Check where your backward loop stops.",
        costs=_EVERY_TRACE,
        edits={_LOOP: "for t in range(len(deltas) - 2, 0, -1):"},
    ),
    Mistake(
        "one_ending_stops_all_environments",
        "When one environment's episode ends, the trace stops in all of them. Each column has "
        "episodes of its own.",
        costs=[*_STOPPING, *_TIME_LIMIT],
        edits={_TRACE: "advantages[t] += fade[t].min() * advantages[t + 1]"},
    ),
    Mistake(
        "advantages_keep_gradient",
        "Gradients flow through the advantages, so the policy loss would also train the critic to "
        "make actions look good. An advantage is a constant.",
        costs=["advantages_are_constants"],
        edits={_START: "advantages = deltas.clone()"},
    ),
    Mistake(
        "overwrites_rewards",
        "The rewards that were passed in are changed. Check for an in-place operation, such as +=, "
        "on them or on another name for them. It changes the tensor for everyone who holds it.",
        costs=["leaves_arguments_alone", "computes_twice"],
        edits={_START: "advantages = rewards.detach().copy_(deltas.detach())"},
    ),
    Mistake(
        "advantages_made_on_cpu",
        "On the GPU, the code raises an error or gives its result on the CPU. Check whether you "
        "make a tensor on the CPU, even a temporary one. A new tensor is on the CPU unless you "
        "name a device.",
        costs=["gae_on_gpu", "rollout_on_gpu", "takes_steps_from_gpu", "minibatches_on_gpu"],
        edits={_START: "advantages, fade = deltas.detach().cpu(), fade.cpu()"},
    ),
    Mistake(
        "scan_stops_early",
        "The scan ends a pass too soon, so the furthest errors never arrive. It is finished only "
        "when the span covers the whole rollout.",
        costs=["scan_of_any_length"],
        edits={"while span < len(sums):": "while 2 * span <= len(sums):"},
    ),
    Mistake(
        "scan_is_a_loop",
        "The number of tensor operations grows faster than log T. Check for a loop over the steps. "
        "Each pass should double the number of errors that every step has summed.",
        costs=["scan_takes_few_passes"],
        edits={
            "while span < len(sums):": "for t in reversed(range(len(carry))):\n"
            "    sums[t] += carry[t] * sums[t + 1]\nwhile False:"
        },
    ),
    # The loss
    Mistake(
        "objective_not_negated",
        "This is the objective, which PPO maximizes. An optimizer minimizes, so the policy would "
        "learn to prefer its worst actions.",
        costs=["ratio_times_advantage", "clips_pessimistically"],
        edits={f"-{_SMALLER}.mean()": f"{_SMALLER}.mean()"},
    ),
    Mistake(
        "loss_is_a_sum",
        "The rows are summed, so the size of an update would depend on the batch size. Average "
        "them.",
        costs=["ratio_times_advantage", "clips_pessimistically"],
        edits={f"{_SMALLER}.mean()": f"{_SMALLER}.sum()"},
    ),
    Mistake(
        "ratio_upside_down",
        "The ratio is the old probability over the new one. It should rise when the policy being "
        "trained makes the action more likely.",
        costs=["ratio_times_advantage", "clips_pessimistically"],
        edits={_RATIO: "ratio = torch.exp(old_log_prob - log_prob)"},
    ),
    Mistake(
        "ratio_of_logs",
        "The two log-probabilities are divided. The ratio is one of probabilities: what does a "
        "quotient become under the logarithm?",
        costs=["ratio_times_advantage", "clips_pessimistically"],
        edits={_RATIO: "ratio = log_prob / old_log_prob"},
    ),
    Mistake(
        "never_clips",
        "The ratio is never clipped, so nothing stops the policy from moving far from the one "
        "that collected the data.",
        costs=["clips_pessimistically"],
        edits={_CLIP: "clipped = ratio"},
    ),
    Mistake(
        "always_clips",
        "Only the clipped term is used. The clip should remove the gain from going too far, but "
        "never hide a change that makes the policy worse.",
        costs=["clips_pessimistically"],
        edits={_SMALLER: "(clipped * advantage)"},
    ),
    Mistake(
        "smaller_ratio_not_smaller_term",
        "The smaller ratio is chosen before the advantage is multiplied in. With a negative "
        "advantage, the smaller ratio gives the larger term.",
        costs=["clips_pessimistically"],
        edits={_SMALLER: "(torch.minimum(ratio, clipped) * advantage)"},
    ),
    Mistake(
        "takes_larger_term",
        "Each row counts with the larger of its two terms. PPO takes the smaller term, and "
        "changes the sign only after that.",
        costs=["clips_pessimistically"],
        edits={"torch.minimum": "torch.maximum"},
    ),
    Mistake(
        "clip_range_ignored",
        "The clip is always at 0.8 and 1.2, whatever clip_range says.",
        costs=["clips_pessimistically"],
        edits={_CLIP: "clipped = ratio.clamp(0.8, 1.2)"},
    ),
    Mistake(
        "loss_has_no_gradient",
        "No gradient reaches log_prob, so the policy would never change. Only the numbers that "
        "come from the rollout are constants.",
        costs=["gradient_reaches_policy"],
        edits={_RATIO: f"{_RATIO}.detach()"},
    ),
    Mistake(
        "rollout_not_detached",
        "A gradient flows into old_log_prob or advantage. Both record what happened in the "
        "rollout, and the optimizer must not lower the loss by changing them.",
        costs=["rollout_is_constant"],
        edits={_DETACH: ""},
    ),
    Mistake(
        "shapes_broadcast",
        "Some tensors of different shapes are accepted. Compare all three. [B] times [B, 1] "
        "broadcasts to [B, B], which pairs every action with every advantage and still gives a "
        "plausible loss.",
        costs=["refuses_mismatched_shapes"],
        edits={"if not shapes[0] == shapes[1] == shapes[2]:": "if False:"},
    ),
    # Storage
    Mistake(
        "rows_are_environment_major",
        "The dataset lists all steps of one environment before the next. Time-major order lists "
        "step 0 of every environment first.",
        costs=["time_major_rows"],
        edits={_COLUMN: "column[: self.steps].transpose(0, 1).flatten(0, 1).clone()"},
    ),
    Mistake(
        "value_and_log_prob_swapped",
        "The values and the log-probabilities have changed places. A step has the value first, and "
        "the dataset has log_prob first.",
        costs=["time_major_rows"],
        edits={_STORED: "stored = *self.states, self.actions, self.values, self.log_probs"},
    ),
    Mistake(
        "dataset_holds_next_states",
        "The dataset's states are the ones that the steps led to. The policy must be trained on "
        "the state in which it chose the action.",
        costs=["time_major_rows"],
        edits={_STORED: _STORED.replace("self.states", "self.next_states")},
    ),
    Mistake(
        "numbers_are_columns",
        "log_prob, value, advantage and returns are [rows, 1]. Combined with a network's [rows], "
        "that broadcasts to [rows, rows], with no error.",
        costs=["dataset_shapes"],
        edits={
            _COLUMN: "column[: self.steps].reshape(self.size, *column.shape[2:] or [1]).clone()"
        },
    ),
    Mistake(
        "text_not_stored",
        "With (image, text) states, the results differ from those with plain states. Check whether "
        "a part is lost or mixed up. Follow both parts of state and of next_state: into the "
        "storage, to the critic, and into the dataset.",
        costs=["image_and_text"],
        edits={"for part in range(len(self.states)):": "for part in range(1):"},
    ),
    Mistake(
        "full_buffer_accepts_step",
        "Adding to a full buffer raises no error. A rollout is not a ring. GAE needs every step "
        "in order, so no step may be dropped or overwritten.",
        costs=["refuses_when_full"],
        edits={"if self.full:": "if self.full:\n    return\nif False:"},
    ),
    Mistake(
        "full_buffer_trips_over_index",
        "A full buffer fails with an index that is out of bounds. Raise an error that says that "
        "it is full, so that the caller knows to clear it.",
        costs=["refuses_on_purpose"],
        edits={"if self.full:": "if False:"},
    ),
    Mistake(
        "stale_advantages_after_add",
        "make_dataset raises no error when a step was added after the advantages were computed. A "
        "new step has none yet, and it changes those of the steps before it.",
        costs=["refuses_stale_advantages"],
        edits={"self.steps += 1\nself.advantages = self.returns = None": "self.steps += 1"},
    ),
    Mistake(
        "staleness_never_checked",
        "make_dataset always returns a dataset, even when there are no advantages for the stored "
        "steps. Training on zeros or on old advantages would raise no error later either.",
        costs=["refuses_stale_advantages"],
        edits={
            "if self.advantages is None or self.returns is None:": "if self.advantages is None:\n"
            "    self.advantages = self.returns = torch.zeros_like(self.values)\nif False:"
        },
    ),
    Mistake(
        "stale_advantages_after_clear",
        "After clear, make_dataset raises no error. An empty buffer has no advantages, so those "
        "of the old rollout must not count.",
        costs=["refuses_stale_advantages"],
        edits={f"self.steps = 0\n{_FORGET}": "self.steps = 0"},
    ),
    Mistake(
        "clear_keeps_position",
        "After clear, add raises an error before a whole rollout is stored. Check that clear "
        "resets all that says how full the buffer is. It must start again at step 0.",
        costs=["clear"],
        edits={f"self.steps = 0\n{_FORGET}": f"pass\n{_FORGET}"},
    ),
    Mistake(
        "old_time_limits_survive",
        "After clear, the advantages or the returns differ from those of a new buffer. Check what "
        "is left of the previous rollout. A slot that is used again needs every field overwritten, "
        "also a flag such as truncated when it is false.",
        costs=["clear"],
        edits={
            "self.truncated[t] = step.truncated": "self.truncated[t][step.truncated.bool()] = 1"
        },
    ),
    # The buffer's advantages and inputs
    Mistake(
        "next_state_not_stored",
        "The critic is asked about a state of zeros. After the last step and after a time limit, "
        "the following row does not hold next_state, so add has to keep it.",
        costs=[*_ASKS_CRITIC, "rollout_time_limit"],
        edits={"self.next_states[part][t] = step.next_state[part]": "pass"},
    ),
    Mistake(
        "last_step_does_not_bootstrap",
        "The last step of the rollout is treated as terminal. The rollout ends there, but the "
        "episode goes on, so that step bootstraps like any other.",
        costs=["next_value_of_last_step", "rollout_advantages"],
        edits={_UNKNOWN: "unknown = self.truncated[t].bool()"},
    ),
    Mistake(
        *_BOOTSTRAPS_FROM_NEXT_EPISODE,
        costs=["next_value_at_time_limit", "rollout_time_limit"],
        edits={_UNKNOWN: "unknown = torch.full_like(self.dones[t], is_last).bool()"},
    ),
    # In the practice check the next two look just like the one above, whose advice fits them there.
    Mistake(
        *_TIME_LIMIT_IS_TERMINAL,
        costs=["rollout_time_limit"],
        edits={"self.dones[t] = step.done": "self.dones[t] = step.done.maximum(step.truncated)"},
    ),
    Mistake(
        *_TIME_LIMIT_IGNORED,
        costs=["rollout_time_limit"],
        edits={"self.truncated[t] = step.truncated": ""},
    ),
    *(
        Mistake(
            *_BOOTSTRAPS_FROM_TERMINAL_STATE,
            costs=["no_bootstrap_when_done", "rollout_termination"],
            edits={_DELTAS: _DELTAS.replace("(1 - dones) * ", ""), _UNKNOWN: f"unknown = {asked}"},
        )
        # What a terminal step then adds depends on which rows the critic is asked about.
        for asked in (
            "self.truncated[t].bool() | is_last",
            "(self.truncated[t] * (1 - self.dones[t])).bool() | is_last",
            "self.dones[t] >= 0",
        )
    ),
    Mistake(
        "critic_asked_about_state",
        "A step bootstraps from the value of the state in which it began. Check whether you use "
        "its own state, or its own stored value, in place of next_state. A bootstrap is the value "
        "of where the step led.",
        costs=[*_ASKS_CRITIC, "rollout_time_limit"],
        edits={_PARTS: _PARTS.replace("next_states", "states")},
    ),
    Mistake(
        "last_step_is_last_slot",
        "A partly filled buffer gives other results than a full one with the same steps. Check "
        "whether the newest step takes its next value from the slot after it, which holds nothing "
        "of this rollout. The last step is the last one stored, and not the last slot.",
        costs=["next_value_of_last_step", "partly_filled"],
        edits={_IS_LAST: "is_last = t == self.max_steps - 1"},
    ),
    Mistake(
        "dataset_includes_empty_slots",
        "A partly filled buffer gives a wrong dataset or wrong minibatches. Check whether they "
        "have rows for slots that hold no step of this rollout. Only the stored steps count.",
        costs=["partly_filled", "every_row_once"],
        edits={
            _COLUMN: "torch.cat([column, column.new_zeros(self.max_steps - len(column), "
            "*column.shape[1:])]).flatten(0, 1)"
        },
    ),
    Mistake(
        "next_values_overwrite_values",
        "The critic's answers are written into the stored values. Indexing a tensor by a step "
        "gives a view of it, not a copy.",
        costs=["time_major_rows", "rollout_time_limit", "returns"],
        edits={"self.values[t + 1].clone()": "self.values[t + 1]"},
    ),
    Mistake(
        "gamma_and_lambda_swapped",
        "gamma and lambda have changed places. Both make the trace smaller, but only gamma "
        "discounts the next value.",
        costs=["rollout_advantages", "rollout_time_limit"],
        edits={
            _CALL_GAE: _CALL_GAE.replace(
                "self.gamma, self.gae_lambda", "self.gae_lambda, self.gamma"
            )
        },
    ),
    Mistake(
        "returns_add_rewards",
        "The returns are the advantages plus the rewards. An advantage is measured against the "
        "critic's value, so you need that value to get the return.",
        costs=["returns"],
        edits={_RETURNS: "self.returns = self.advantages + rewards"},
    ),
    Mistake(
        "returns_broadcast",
        "The returns have too many numbers. [T] and [T, 1] broadcast to [T, T], so check that the "
        "advantages and the values have the very same shape.",
        costs=["dataset_shapes", "returns"],
        edits={_RETURNS: "self.returns = self.advantages[..., None] + values.T"},
    ),
    Mistake(
        "advantages_normalized",
        "The advantages are normalized. Many trainers do that to each minibatch, but the buffer's "
        "advantages have the units of the rewards, like its returns.",
        costs=["rollout_advantages", "rollout_termination", "rollout_time_limit", "returns"],
        edits={
            _RETURNS: f"{_RETURNS}\nspread = self.advantages.std(correction=0) + 1e-8\n"
            "self.advantages = (self.advantages - self.advantages.mean()) / spread"
        },
    ),
    Mistake(
        "critic_column_not_flattened",
        "The computation breaks for one of the two shapes that a critic may return: [rows], or "
        "[rows, 1] as a linear layer does. Bring its answer to one shape before you use it.",
        costs=["next_value_shapes", "critic_of_either_shape"],
        edits={_ASKED: "asked"},
    ),
    Mistake(
        "critic_given_list_of_parts",
        "The critic is given a list, or the code raises an error on the GPU. Check that a plain "
        "state reaches the critic as the tensor itself, and not as the storage's list of one part: "
        "only an image with a text comes as a pair. Also check that no GPU tensor is handed to "
        "numpy.",
        costs=["next_value_shapes", "rollout_on_gpu", "takes_steps_from_gpu", "minibatches_on_gpu"],
        edits={"parts if len(parts) > 1 else parts[0]": "parts"},
    ),
    Mistake(
        "returns_use_every_slot",
        "A partly filled buffer raises an error. The usual cause is that one tensor has all "
        "slots, and another only the stored steps. Cut every tensor to those steps.",
        costs=["partly_filled", "every_row_once"],
        edits={_RETURNS: "self.returns = self.advantages + self.values"},
    ),
    Mistake(
        *_DATASET_IS_A_VIEW,
        costs=["dataset_is_a_copy"],
        edits={_COLUMN: "column[: self.steps].flatten(0, 1)"},
    ),
    Mistake(
        *_DATASET_IS_A_VIEW,
        costs=["dataset_is_a_copy"],
        edits={
            _COLUMN: "column[: self.steps].flatten(0, 1)",
            _COLUMNS: f"{_COLUMNS}.clone()",
        },
    ),
    Mistake(
        "keeps_callers_array",
        "The dataset changes when the caller reuses its arrays. Check whether the buffer keeps one "
        "of those arrays itself. Copy each field as it arrives.",
        costs=["keeps_own_copy"],
        edits={
            _ADVANCE: f"self.kept = [*getattr(self, 'kept', [])[:t], transition]\n{_ADVANCE}",
            _NEXT_VALUES: "self.steps = 0\nfor kept in self.kept:\n    self.add(kept)\n"
            + _NEXT_VALUES,
        },
    ),
    Mistake(
        "dataset_keeps_graph",
        "The advantages or the returns still require gradients, so the second minibatch would fail "
        "to backpropagate. Check whether the critic's answer keeps its autograd graph. Both are "
        "targets, and so constants.",
        costs=["keeps_no_graph"],
        edits={
            "with torch.no_grad():": "if True:",
            _RETURNS: f"self.advantages = self.advantages + 0 * next_values\n{_RETURNS}",
        },
    ),
    Mistake(
        "dataset_on_cpu",
        "At least one item that the buffer returns is on the CPU although the buffer is on the "
        "GPU, where the networks are. Every item must be on the buffer's device.",
        costs=["rollout_on_gpu", "minibatches_on_gpu"],
        edits={
            _COLUMN: f"{_COLUMN}.cpu()",
            f"torch.from_numpy({_ORDER}).to(self.device)": f"torch.from_numpy({_ORDER})",
        },
    ),
    Mistake(
        "critic_asked_on_cpu",
        "The critic gets its states on the CPU although the buffer is on the GPU. A real critic's "
        "weights are on the buffer's device, and it would raise an error.",
        costs=["rollout_on_gpu"],
        edits={"part[t][unknown]": "part[t][unknown].cpu()"},
    ),
    # Minibatches
    Mistake(
        "last_minibatch_dropped",
        "The rows that do not fill a whole minibatch are left out. They make a smaller last one.",
        costs=["every_row_once"],
        edits={f"({_SPLIT})": f"({_SPLIT} if len(rows) == batch_size)"},
    ),
    Mistake(
        "minibatches_with_replacement",
        "Some rows come twice and others never. A pass is one shuffle of all rows, cut into "
        "pieces, and not a series of independent draws.",
        costs=["every_row_once"],
        edits={_ORDER: "self.rng.integers(self.size, size=self.size)"},
    ),
    Mistake(
        "minibatches_not_shuffled",
        "The rows come in the order in which they were stored, so each minibatch holds a few "
        "neighbouring steps that are very similar.",
        costs=["shuffles_afresh"],
        edits={_ORDER: "np.arange(self.size)"},
    ),
    Mistake(
        "same_shuffle_every_pass",
        "Every pass has the same order. Check whether you shuffle only once, or make the generator "
        "again from the same seed. Keep drawing from one generator.",
        costs=["shuffles_afresh"],
        edits={_ORDER: "__import__('copy').deepcopy(self.rng).permutation(self.size)"},
    ),
    Mistake(
        "only_time_is_shuffled",
        "Some rows always share a minibatch. Shuffle the single rows, not whole time steps or "
        "whole minibatches.",
        costs=["shuffles_afresh"],
        edits={
            _ORDER: "self.rng.permutation(np.arange(self.size).reshape(self.steps, -1)).ravel()"
        },
    ),
    Mistake(
        "shuffle_uses_global_generator",
        "The same seed does not give the same minibatches. Shuffle with the buffer's own "
        "generator, made from its seed: any other code can disturb a global one.",
        costs=["shuffle_follows_seed"],
        edits={_ORDER: "np.random.permutation(self.size)"},
    ),
    Mistake(
        "fields_shuffled_separately",
        "The rows of a minibatch differ from those of the dataset. Check whether each item is "
        "shuffled in its own way, which pairs an action with another row's state. All items need "
        "the same order of rows, and must keep their values and the shape of a row.",
        costs=["rows_stay_whole"],
        edits={
            "dataset = self.make_dataset()": "dataset = [column[self.rng.permutation(self.size)] "
            "for column in self.make_dataset()]"
        },
    ),
]
