"""Known mistakes in 07_recurrent."""

from autograder.grading.mistake import Mistake

_SOFTMAX = "return logits.masked_fill(~legal, -torch.inf).log_softmax(dim=-1)"
_ENTROPY = "return -(log_probs.exp() * log_probs.masked_fill(~legal, 0.0)).sum(dim=-1)"
_MAX = "torch.where(legal, q_values, -torch.inf)"
_RETURNS = "compute_gae(rewards, zeros, next_values, dones, zeros, discount_factor, 1.0)"
_WARN = 'warnings.warn("the rollout is full, so this step was not stored", stacklevel=2)'
_REFUSE = f"if self.full:\n    {_WARN}\n    return"
_CLEAR = "self.index, self.full = 0, False"
_WRITE = "for name, field in row.items():\n    getattr(self, name)[self.index] = field"
_GAE = (
    "compute_gae(self.rewards[:n], values, next_values, self.dones[:n], truncated, "
    "discount_factor, gae_lambda)"
)
_NEXT_VALUES = "next_values = torch.where(truncated.bool(), self.final_values[:n], following)"
_ESTIMATES = "return advantages, advantages + values"
_ASK_GAE = "self.calculate_gae(discount_factor, gae_lambda, last_value)"
_STARTS = "torch.arange(0, steps, length, device=device)"
_STORED = "column[: self.index].clone()"
_RESET = "hidden = hidden.masked_fill(ends[:, t, None], 0.0)"
_STEP = "hidden = cell(inputs[:, t], hidden)"

_LEGAL = ["softmax_over_legal_actions", "extreme_logits", "log_prob_gradients"]
_ENTROPIES = ["entropy_of_legal_actions", "single_legal_action", "entropy_gradients"]
_EVERY_ESTIMATE = [
    *("monte_carlo_by_default", "estimates_stop_at_done", "trace_fades_by_lambda"),
    *("closes_with_last_value", "bootstraps_at_time_limit", "one_step_rollout"),
]

_IN_PLACE = (
    "The call changes the caller's tensor. The caller may still need those numbers, and autograd "
    "may too. Check for an assignment to an index, or a method whose name ends in an underscore: "
    "both work in place."
)
_ON_THE_CPU = (
    "A tensor ends up on the CPU although the inputs are on the GPU. Check each tensor that you "
    "make or convert. A new tensor does not follow the others there unless you say so."
)

MISTAKES = [
    # Masks
    Mistake(
        "logits_times_mask",
        "Illegal logits are set to 0, but 0 is an ordinary logit: its exp is 1. Which logit has an "
        "exp of 0?",
        costs=[*_LEGAL, "illegal_actions_impossible", *_ENTROPIES],
        edits={_SOFTMAX: "return (logits * legal).log_softmax(dim=-1)"},
    ),
    Mistake(
        "masked_after_softmax",
        "The softmax runs over all actions, and the illegal ones are removed afterwards. What is "
        "left no longer adds up to 1. Remove them first.",
        costs=[*_LEGAL, *_ENTROPIES],
        edits={_SOFTMAX: "return logits.log_softmax(dim=-1).masked_fill(~legal, -torch.inf)"},
    ),
    Mistake(
        "mask_has_no_effect",
        "This is the softmax over all actions, so an illegal one can still be drawn. A method "
        "such as masked_fill returns a new tensor, and leaves the old one as it is.",
        costs=[*_LEGAL, "illegal_actions_impossible", *_ENTROPIES],
        edits={_SOFTMAX: "return logits.log_softmax(dim=-1)"},
    ),
    Mistake(
        "log_of_softmax",
        "The logarithm is taken of probabilities that are already rounded. A tiny one has become 0 "
        "by then, and no small constant brings it back. Stay in log space throughout.",
        costs=["extreme_logits"],
        edits={_SOFTMAX: _SOFTMAX.replace("log_softmax", "softmax") + ".add(1e-10).log()"},
    ),
    Mistake(
        "masks_in_place",
        _IN_PLACE,
        costs=["leaves_logits_alone"],
        edits={"logits.masked_fill": "logits.masked_fill_"},
    ),
    Mistake(
        "illegal_action_in_entropy",
        "The entropy is that of a softmax over all actions. An entropy bonus would then reward "
        "spreading probability over actions that can never be taken.",
        costs=_ENTROPIES,
        edits={_ENTROPY: "return torch.distributions.Categorical(logits=logits).entropy()"},
    ),
    Mistake(
        "zero_times_infinity",
        "The entropy is NaN where an action is illegal. Check for 0 * -inf, which is NaN in "
        "floating point, though its limit is 0. Keep the infinity out of the product.",
        costs=_ENTROPIES,
        edits={"log_probs.masked_fill(~legal, 0.0)": "log_probs"},
    ),
    Mistake(
        "nan_hidden_too_late",
        "The gradient holds NaN. Check whether backward passes through a 0 * -inf, or through the "
        "log of a probability of 0. Hiding a NaN afterwards is too late: it must never be "
        "computed.",
        costs=["entropy_gradients"],
        edits={_ENTROPY: "return -torch.where(legal, log_probs.exp() * log_probs, 0.0).sum(-1)"},
    ),
    Mistake(
        "entropy_sign",
        "The entropy is negative. Log-probabilities are at most 0, so their mean needs a minus.",
        costs=["entropy_of_legal_actions", "entropy_gradients"],
        edits={_ENTROPY: _ENTROPY.replace("return -", "return ")},
    ),
    Mistake(
        "illegal_action_in_max",
        "The maximum runs over illegal actions too. They are never taken, so nothing ever corrects "
        "their values, and the target would bootstrap from noise.",
        costs=["best_legal_value"],
        edits={_MAX: "q_values"},
    ),
    Mistake(
        "values_times_mask",
        "The result is 0 where all the legal values are negative. Check whether illegal actions "
        "get the value 0, which then wins.",
        costs=["best_legal_value"],
        edits={_MAX: "(q_values * legal)"},
    ),
    Mistake(
        "masks_in_place",
        _IN_PLACE,
        costs=["max_leaves_values_alone"],
        edits={_MAX: "q_values.masked_fill_(~legal, -torch.inf)"},
    ),
    # Returns and advantages
    Mistake(
        "returns_not_discounted",
        "The rewards are summed as they are. One that comes k steps later is discounted k times.",
        costs=["discounted_returns", "returns_close_with_last_value"],
        edits={_RETURNS: _RETURNS.replace("discount_factor", "1.0")},
    ),
    Mistake(
        "returns_cross_episodes",
        "A return continues after a terminal step. What follows belongs to another episode.",
        costs=["returns_stop_at_done", "returns_close_with_last_value"],
        edits={_RETURNS: _RETURNS.replace("dones", "zeros")},
    ),
    Mistake(
        "returns_ignore_last_value",
        "last_value does not reach the returns, as if the rollout's end were the episode's. The "
        "episode goes on, and last_value stands for the rest of it.",
        costs=["returns_close_with_last_value"],
        edits={"next_values[-1] = last_value": ""},
    ),
    Mistake(
        "made_on_the_cpu",
        _ON_THE_CPU,
        costs=["returns_on_gpu"],
        edits={_RETURNS: f"torch.tensor({_RETURNS}.tolist())"},
    ),
    Mistake(
        "advantage_keeps_graph",
        "The advantage requires grad when values or returns do, so the policy loss could train "
        "the critic to make advantages large. An advantage is a constant weight: check that no "
        "gradient reaches either of the two.",
        costs=["return_minus_value"],
        edits={"(returns - values).detach()": "returns - values"},
    ),
    Mistake(
        "std_of_one_step",
        "One step gives NaN. Check the standard deviation: torch's std divides by T - 1 unless "
        "told otherwise, and adding a small number to a NaN does not help.",
        costs=["normalizes_without_nan"],
        edits={"correction=0": "correction=1"},
    ),
    Mistake(
        "divides_by_zero_spread",
        "Advantages that are all equal give NaN. Check the division: their standard deviation is "
        "0, and 0 / 0 is NaN.",
        costs=["normalizes_without_nan"],
        edits={"(spread + 1e-8)": "spread"},
    ),
    Mistake(
        "shapes_broadcast",
        "Returns and values of different shapes raise no error, because torch broadcasts them. "
        "[T] minus [T, 1] is a [T, T] table, whose mean still looks like a loss. Compare the whole "
        "shapes first, and refuse such a call.",
        costs=["refuses_broadcasting"],
        edits={"if returns.shape != values.shape:": "if False:"},
    ),
    # The buffer
    Mistake(
        "drops_step_silently",
        "A full buffer gives no warning when it gets another step, so its user does not know that "
        "data is lost.",
        costs=["full_buffer_warns"],
        edits={_WARN: "pass"},
    ),
    Mistake(
        "clear_leaves_full",
        "After clear the buffer still says that it is full. Check that clear resets full as well "
        "as index: a full buffer stores no step.",
        costs=[
            "clear_starts_again",
            "only_stored_steps_count",
            "unpacks_stored_rows_only",
            "bootstraps_at_time_limit",
        ],
        edits={_CLEAR: "self.index = 0"},
    ),
    Mistake(
        "counted_before_checked",
        "A refused step still changes index or full. Check the order: count a step only after it "
        "has passed its checks, or it leaves a row of old data.",
        costs=["remember_refuses_bad_step"],
        edits={
            f"{_WRITE}\nself.index += 1": _WRITE.replace("self.index", "self.index - 1"),
            _REFUSE: f"{_REFUSE}\nself.index += 1",
        },
    ),
    Mistake(
        "estimates_cross_episodes",
        "Advantages continue after a terminal step, so an action gets the next episode's rewards.",
        costs=["estimates_stop_at_done", "closes_with_last_value", "bootstraps_at_time_limit"],
        edits={"self.dones[:n]": "0 * truncated"},
    ),
    Mistake(
        "rollout_time_limit_as_done",
        "A truncated step does not bootstrap. It cuts the trace, but its next state has a value.",
        costs=["bootstraps_at_time_limit"],
        edits={"self.dones[:n]": "self.episode_ends()"},
    ),
    Mistake(
        "bootstraps_from_next_episode",
        "A truncated step bootstraps from the following row, which is the first state of another "
        "episode. The state that it really led to has a value of its own.",
        costs=["bootstraps_at_time_limit"],
        edits={_NEXT_VALUES: "next_values = following"},
    ),
    Mistake(
        "trace_crosses_time_limit",
        "The trace continues after a time limit, into the TD errors of the next episode.",
        costs=["bootstraps_at_time_limit"],
        edits={_GAE: _GAE.replace("truncated", "0 * truncated")},
    ),
    Mistake(
        "last_value_ignored",
        "The last step does not bootstrap from last_value. The episode goes on past the rollout.",
        costs=["closes_with_last_value"],
        edits={"values.new_tensor([last_value])": "values.new_zeros(1)"},
    ),
    Mistake(
        "lambda_ignored",
        "gae_lambda has no effect. At each step the trace is multiplied by it, and by the "
        "discount.",
        costs=["trace_fades_by_lambda"],
        edits={_GAE: _GAE.replace("gae_lambda", "1.0")},
    ),
    Mistake(
        "estimates_swapped",
        "The returns come first and the advantages second. The advantages must come first.",
        costs=_EVERY_ESTIMATE,
        edits={_ESTIMATES: "return advantages + values, advantages"},
    ),
    Mistake(
        "estimates_over_empty_rows",
        "The estimates cover the whole storage. Rows from index on are empty, or left over from "
        "the previous rollout.",
        costs=["only_stored_steps_count"],
        edits={"n = self.index": "n = self.size"},
    ),
    Mistake(
        "unpack_gives_views",
        "Something that unpack returned changes when the buffer is filled again, while the "
        "learner may still be using it. Check each field for a slice, which is a view of the "
        "storage and no copy.",
        costs=["survives_later_writes"],
        edits={_STORED: "column[: self.index]"},
    ),
    Mistake(
        "unpack_gives_empty_rows",
        "unpack returns the whole storage. The learner would train on rows that no step wrote.",
        costs=["unpacks_stored_rows_only"],
        edits={_STORED: "column.clone()"},
    ),
    Mistake(
        "rounded_to_float32",
        "A tiny difference in the inputs is lost in at least one field. Check whether it passes "
        "through float32, in remember or on the way out. float32 keeps only about seven digits.",
        costs=["keeps_float64"],
        edits={_STORED: f"{_STORED}.float()"},
    ),
    Mistake(
        "unpack_drops_arguments",
        "unpack's advantages or returns are not those that calculate_gae gives for the same "
        "arguments. Check that you pass on each argument in its place: one that is left out "
        "silently gets its default.",
        costs=["unpacks_unfinished_episodes"],
        edits={_ASK_GAE: "self.calculate_gae(discount_factor)"},
    ),
    # Sequences
    Mistake(
        "chunks_start_from_zeros",
        "Every chunk starts with an empty memory. One that starts within an episode then sees "
        "another policy than the one that acted.",
        costs=["chunks_start_from_stored_state"],
        edits={"hidden_states[starts]": "0 * hidden_states[starts]"},
    ),
    Mistake(
        "short_chunk_dropped",
        "The steps that do not fill a whole chunk are thrown away. Fill that chunk up.",
        costs=["fills_last_chunk"],
        edits={_STARTS: "torch.arange(0, steps // length * length, length, device=device)"},
    ),
    Mistake(
        "repeats_count_as_valid",
        "The repeats are marked as valid, so the last step would count several times in the loss.",
        costs=["fills_last_chunk"],
        edits={"positions < steps": "rows < steps"},
    ),
    Mistake(
        "made_on_the_cpu",
        _ON_THE_CPU,
        costs=["chunks_on_gpu"],
        edits={"len(hidden_states), hidden_states.device": 'len(hidden_states), "cpu"'},
    ),
    Mistake(
        "hidden_state_crosses_episodes",
        "The hidden state is kept after the end of an episode. When the policy acted, it began "
        "each episode with an empty memory, and the replay must do the same.",
        costs=["resets_at_episode_end"],
        edits={_RESET: ""},
    ),
    Mistake(
        "reset_one_step_early",
        "The memory is cleared before an episode's last step, which is often the one that needs "
        "it. ends marks the last step of the old episode, not the first of the new one.",
        costs=["resets_at_episode_end"],
        edits={_RESET: "", _STEP: f"{_RESET}\n{_STEP}"},
    ),
    Mistake(
        "reset_wipes_the_output",
        "The result of an episode's last step is zeros. The policy chose its last action from "
        "that result; clear only what goes on to the next step.",
        costs=["resets_at_episode_end"],
        edits={f"outputs.append(hidden)\n{_RESET}": f"{_RESET}\noutputs.append(hidden)"},
    ),
    Mistake(
        "resets_every_chunk",
        "An ending in one chunk clears the memory of all of them. They are separate sequences.",
        costs=["resets_at_episode_end"],
        edits={"ends[:, t, None]": "ends[:, t].any()"},
    ),
    Mistake(
        "result_shaped_like_inputs",
        "Your code raises an error when the hidden state is wider than the input. Check whether "
        "the result, or the zeros of a reset, take their shape from inputs. A hidden state has H "
        "numbers, which need not be D.",
        costs=["carries_hidden_state", "resets_at_episode_end"],
        edits={
            "return torch.stack(outputs, dim=1)": "return torch.zeros_like(inputs).copy_("
            "torch.stack(outputs, dim=1))"
        },
    ),
    Mistake(
        "first_hidden_ignored",
        "Every chunk starts from zeros, although it may begin in the middle of an episode.",
        costs=["carries_hidden_state"],
        edits={"first_hidden, []": "torch.zeros_like(first_hidden), []"},
    ),
    Mistake(
        "no_gradient_through_time",
        "A step's gradient does not reach the earlier steps. Check whether the hidden state is "
        "detached between steps. The cell can then never learn to keep something now because it "
        "is useful later.",
        costs=["gradients_flow_through_time"],
        edits={_STEP: "hidden = cell(inputs[:, t], hidden.detach())"},
    ),
]
