"""Known mistakes in 10_token_rollouts."""

from autograder.grading.mistake import Mistake, forms

_MASK = "after_prompt & before_padding & (earlier_ends == 0)"
_SHIFT = "predictions, targets = logits[:, :-1], tokens[:, 1:]"
_LOG_SOFTMAX = "(predictions / temperature).log_softmax(dim=-1)"
_SCALED = "centred / (own.std() + 1e-4) if scale else centred"
_ALL_EQUAL = "own.min() == own.max()"
_OBJECTIVE = "torch.minimum(ratio * advantage, clipped * advantage)"
_TOKEN_LOSS = "kl_coef * penalty - objective"
_PACKED = "return tokens, prompt_lengths, lengths"

MISTAKES = [
    # Packing
    Mistake(
        "pads_with_zero",
        "The padding is always 0. In most vocabularies, 0 is a real token. Pad with pad_id.",
        costs=["rows_of_tokens"],
        edits={"padding_value=pad_id": "padding_value=0"},
    ),
    Mistake(
        "pads_on_the_left",
        "The padding comes before the prompt. Here every row starts at position 0, because "
        "prompt_lengths counts from there.",
        costs=["rows_of_tokens"],
        edits={"padding_value=pad_id": "padding_value=pad_id, padding_side='left'"},
    ),
    Mistake(
        "too_much_padding",
        "The rows are as long as the longest prompt and the longest completion together. Those two "
        "may belong to different rows.",
        costs=["rows_of_tokens"],
        edits={
            "return tokens, prompt_lengths, lengths": (
                "more = max(map(len, prompts)) + max(map(len, completions)) - tokens.shape[1]\n"
                "wide = torch.nn.functional.pad(tokens, (0, more), value=pad_id)\n"
                "return wide, prompt_lengths, lengths"
            )
        },
    ),
    Mistake(
        "length_without_prompt",
        "lengths counts only the completion. It should say where the row's padding starts.",
        costs=["both_lengths"],
        edits={"[len(row) for row in rows]": "[len(row) for row in completions]"},
    ),
    Mistake(
        "length_from_padding_id",
        "lengths counts the tokens that are not pad_id. A real token can have that id too.",
        costs=["both_lengths"],
        edits={_PACKED: "return tokens, prompt_lengths, (tokens != pad_id).sum(dim=1)"},
    ),
    Mistake(
        "tokens_are_floats",
        "tokens holds floats. Token ids are used as indices, so they must be int64.",
        costs=["packs_on_gpu"],
        edits={_PACKED: "return tokens.float(), prompt_lengths, lengths"},
    ),
    *forms(
        "packed_on_the_cpu",
        "A result is on the CPU, although the prompts are on the GPU. A new tensor is on the CPU "
        "unless you give it a device.",
        (["packs_on_gpu"], {_PACKED: "return tokens.cpu(), prompt_lengths.cpu(), lengths.cpu()"}),
        (["packs_on_gpu"], {_PACKED: "return tokens, prompt_lengths.cpu(), lengths.cpu()"}),
    ),
    # The mask
    Mistake(
        "prompt_counts",
        "The prompt is True. The model did not choose those tokens, so it should get no reward or "
        "blame for them.",
        costs=["starts_after_prompt"],
        edits={_MASK: "before_padding & (earlier_ends == 0)"},
    ),
    Mistake(
        "mask_starts_late",
        "The completion's first token is False. Positions count from 0. At which position does "
        "the completion start?",
        costs=["starts_after_prompt", "shortest_completions"],
        edits={"position >= prompt_lengths[:, None]": "position > prompt_lengths[:, None]"},
    ),
    Mistake(
        "mask_starts_early",
        "The prompt's last token is True. The mask marks the tokens that the model chose, so it "
        "needs no shift.",
        costs=["starts_after_prompt", "end_token_in_prompt"],
        edits={"position >= prompt_lengths[:, None]": "position >= prompt_lengths[:, None] - 1"},
    ),
    Mistake(
        "end_token_left_out",
        "The first end token is False. To stop is a choice of the model, and it must learn that "
        "choice too.",
        costs=["stops_at_end_token", "shortest_completions"],
        edits={"ends.cumsum(dim=1) - ends": "ends.cumsum(dim=1)"},
    ),
    *forms(
        "counts_after_the_end",
        "Tokens after the first end token are True. The episode was over, so they did not earn "
        "the reward.",
        (
            ["stops_at_end_token", "end_token_in_prompt", "shortest_completions"],
            {_MASK: "after_prompt & before_padding"},
        ),
        (
            ["stops_at_end_token", "end_token_in_prompt", "shortest_completions"],
            {"ends.cumsum(dim=1) - ends": "ends.cumsum(dim=1) // 2"},
        ),
        (
            ["stops_at_end_token"],
            {"earlier_ends == 0": "earlier_ends < (ends * before_padding).sum(1, True).clamp(1)"},
        ),
    ),
    *forms(
        "padding_counts",
        "After a completion that was cut, padding is True. No end token marks where such a "
        "completion stops. What does?",
        (
            ["cut_completion", "padded_with_end_token", "shortest_completions"],
            {_MASK: "after_prompt & (earlier_ends == 0)"},
        ),
        (
            ["cut_completion", "padded_with_end_token", "shortest_completions"],
            {"position < lengths[:, None]": "position <= lengths[:, None]"},
        ),
    ),
    Mistake(
        "cut_completion_is_lost",
        "A completion without an end token is all False. If you search with argmax, note that it "
        "gives 0 when it finds nothing.",
        costs=["cut_completion"],
        edits={
            _MASK: "after_prompt & before_padding & (earlier_ends == 0) & ends.bool().any(1, True)"
        },
    ),
    Mistake(
        "prompt_ends_the_completion",
        "An end token inside the prompt ends the completion. Look for the end only after the "
        "prompt.",
        costs=["end_token_in_prompt"],
        edits={"(tokens == end_id) & after_prompt": "(tokens == end_id)"},
    ),
    # Log-probabilities
    Mistake(
        "no_shift",
        "Each token is scored by the logits at its own position. The model had already read the "
        "token there. Which position predicted it?",
        costs=["shifts_by_one"],
        edits={_SHIFT: "predictions, targets = logits[:, 1:], tokens[:, 1:]"},
    ),
    Mistake(
        "shift_goes_backwards",
        "The logits at a position score the token before it. They are a prediction of the token "
        "after it.",
        costs=["shifts_by_one"],
        edits={_SHIFT: "predictions, targets = logits[:, 1:], tokens[:, :-1]"},
    ),
    Mistake(
        "scores_one_place_early",
        "Each token's log-probability stands one position too early, and the 0 is at the end. "
        "Entry t is about token t, as it is in the mask.",
        costs=["shifts_by_one", "first_position"],
        edits={"(1, 0)": "(0, 1)"},
    ),
    Mistake(
        "one_column_short",
        "The result has T - 1 columns. Put a 0 in front of each row, so that column t is about "
        "token t.",
        costs=["shifts_by_one", "first_position", "temperature", "large_logits"],
        edits={"(1, 0)": "(0, 0)"},
    ),
    *forms(
        "softmax_over_positions",
        "The softmax runs over the positions. At one position, the probabilities of the whole "
        "vocabulary must add up to 1.",
        (
            ["shifts_by_one", "temperature", "large_logits"],
            {_LOG_SOFTMAX: "(predictions / temperature).log_softmax(dim=1)"},
        ),
        (
            ["shifts_by_one", "temperature", "large_logits"],
            {_LOG_SOFTMAX: "(logits / temperature).log_softmax(dim=1)[:, :-1]"},
        ),
    ),
    *forms(
        "not_log_probabilities",
        "The result holds logits or probabilities. It should hold the logarithms of probabilities.",
        (
            ["shifts_by_one", "temperature", "large_logits"],
            {_LOG_SOFTMAX: "predictions / temperature"},
        ),
        (
            ["shifts_by_one", "temperature", "large_logits"],
            {_LOG_SOFTMAX: "(predictions / temperature).softmax(dim=-1)"},
        ),
    ),
    *forms(
        "temperature_misplaced",
        "The softmax does not get the logits divided by the temperature. So these are not the "
        "probabilities with which the tokens were sampled.",
        (["temperature"], {_LOG_SOFTMAX: "predictions.log_softmax(dim=-1)"}),
        (["temperature"], {_LOG_SOFTMAX: "(predictions * temperature).log_softmax(dim=-1)"}),
        (["temperature"], {_LOG_SOFTMAX: "predictions.log_softmax(dim=-1) / temperature"}),
    ),
    Mistake(
        "log_of_softmax",
        "Large logits give a log-probability of -inf. Check whether you take the log of a "
        "probability: a very small one is rounded to 0. torch can take the softmax and the log in "
        "one step.",
        costs=["large_logits"],
        edits={_LOG_SOFTMAX: "(predictions / temperature).softmax(dim=-1).log()"},
    ),
    # Advantages
    Mistake(
        "baseline_of_the_batch",
        "The mean is taken over the whole batch. Then every answer to an easy prompt looks good. "
        "Compare only completions of the same prompt.",
        costs=["compares_within_group", "groups_in_any_order"],
        edits={"own - own.mean()": "own - rewards.mean()"},
    ),
    Mistake(
        "spread_of_the_batch",
        "The standard deviation is taken over the whole batch. Each group has its own.",
        costs=["divides_by_spread"],
        edits={"own.std()": "rewards.std()"},
    ),
    Mistake(
        "spread_divides_by_n",
        "The standard deviation divides by n, as numpy's does. This exercise uses n - 1, as "
        "torch.std does.",
        costs=["divides_by_spread"],
        edits={"own.std()": "own.std(correction=0)"},
    ),
    Mistake(
        "divides_by_variance",
        "The advantages are divided by the variance. The standard deviation is its square root.",
        costs=["divides_by_spread"],
        edits={"own.std()": "own.var()"},
    ),
    *forms(
        "scale_is_ignored",
        "The advantages are not divided although scale is True, or are divided although it is "
        "False. Divide by the standard deviation only if scale is True.",
        (["divides_by_spread"], {_SCALED: "centred"}),
        (
            ["compares_within_group", "groups_in_any_order"],
            {_SCALED: "centred / (own.std() + 1e-4)"},
        ),
    ),
    *forms(
        "zero_divided_by_zero",
        "A group with equal rewards gets NaN. Check the division: its standard deviation is 0. "
        "One such group makes the whole loss NaN.",
        (["equal_rewards"], {_ALL_EQUAL: "len(own) == 1", "own.std() + 1e-4": "own.std()"}),
        (["equal_rewards"], {_ALL_EQUAL: "False", "own.std() + 1e-4": "own.std()"}),
    ),
    Mistake(
        "group_of_one_is_nan",
        "A group of one gets NaN. Check its standard deviation: with n - 1 = 0 that is NaN, and "
        "adding 1e-4 does not change it.",
        costs=["equal_rewards"],
        edits={_ALL_EQUAL: "False"},
    ),
    # The mean
    Mistake(
        "multiplies_by_the_mask",
        "NaN or infinity at a False place reaches the mean. Check whether you multiply by the "
        "mask. That does not remove them: NaN * 0 and inf * 0 are both NaN.",
        costs=["mean_ignores_nan"],
        edits={"values.masked_fill(~mask, 0.0)": "(values * mask)"},
    ),
    *forms(
        "padding_in_the_count",
        "The sum is divided by a count that includes False places. Then more padding makes the "
        "mean smaller.",
        (
            ["mean_per_sequence", "mean_per_token", "empty_rows", "whole_loss"],
            {"counts = mask.sum(dim=1)": "counts = torch.ones_like(mask).sum(dim=1)"},
        ),
        (
            ["mean_per_sequence", "whole_loss"],
            {"sums / counts.clamp(min=1)": "sums / mask.shape[1]"},
        ),
        (
            ["mean_per_token", "empty_rows", "whole_loss"],
            {"counts.sum().clamp(min=1)": "mask.numel()"},
        ),
    ),
    *forms(
        "wrong_kind_of_mean",
        "The mean is per token where it should be per sequence, or the other way round. Which one "
        "gives a long row more weight?",
        (["mean_per_sequence", "whole_loss"], {"if per_token:": "if True:"}),
        (["mean_per_token", "whole_loss"], {"if per_token:": "if False:"}),
        (
            ["mean_per_sequence", "mean_per_token", "whole_loss"],
            {"if per_token:": "if not per_token:"},
        ),
    ),
    Mistake(
        "empty_row_counts",
        "A row without a True place counts as a row with the mean 0. Leave it out of the number "
        "of rows too.",
        costs=["empty_rows", "whole_loss"],
        edits={"counts.count_nonzero().clamp(min=1)": "len(counts)"},
    ),
    *forms(
        "mean_of_nothing",
        "The mean is NaN when a row, or the whole mask, has no True place. Check each division "
        "for 0 / 0, per sequence and per token. An empty row is left out, and an empty mask gives "
        "0.",
        (["empty_rows", "whole_loss"], {"sums / counts.clamp(min=1)": "sums / counts"}),
        (["empty_rows"], {"counts.sum().clamp(min=1)": "counts.sum()"}),
    ),
    # The loss
    *forms(
        "objective_not_negated",
        "The objective is added to the loss. An optimizer makes the loss smaller, so the model "
        "would learn the worse completions.",
        (
            ["follows_advantage", "clips_one_side", "whole_loss"],
            {_TOKEN_LOSS: "kl_coef * penalty + objective"},
        ),
        (
            ["follows_advantage", "clips_one_side", "kl_penalty", "whole_loss"],
            {_TOKEN_LOSS: "objective - kl_coef * penalty"},
        ),
    ),
    Mistake(
        "advantages_run_along_the_row",
        "Your code raises an error, or gives a wrong loss, when there are several rows. Check "
        "whether the advantages [B] are lined up with the T positions: broadcasting starts from "
        "the last dimension. Each advantage belongs to a whole row.",
        costs=[
            "follows_advantage",
            "clips_one_side",
            "kl_penalty",
            "whole_loss",
            "loss_ignores_nan",
            "trains_only_the_policy",
            "loss_on_gpu",
        ],
        edits={"advantages.detach()[:, None]": "advantages.detach()"},
    ),
    Mistake(
        "ratio_upside_down",
        "The ratio is the old probability divided by the new one. It should grow when the token "
        "becomes more likely.",
        costs=["follows_advantage", "clips_one_side", "whole_loss"],
        edits={"log_ratio.exp()": "(-log_ratio).exp()"},
    ),
    Mistake(
        "ratio_against_reference",
        "The ratio compares with the reference model. It should compare with the model that "
        "sampled the tokens.",
        costs=["follows_advantage", "clips_one_side", "whole_loss"],
        edits={"old_log_probs.detach()": "ref_log_probs.detach()"},
    ),
    *forms(
        "no_minimum",
        "The objective is not the smaller of the clipped and the unclipped one. The clip should "
        "stop a gain, and never hide a loss.",
        (["clips_one_side"], {_OBJECTIVE: "clipped * advantage"}),
        (["clips_one_side"], {_OBJECTIVE: "ratio * advantage"}),
        (["clips_one_side"], {_OBJECTIVE: "torch.maximum(ratio * advantage, clipped * advantage)"}),
        (["clips_one_side"], {_OBJECTIVE: "torch.minimum(ratio, clipped) * advantage"}),
    ),
    Mistake(
        "penalty_is_a_reward",
        "The penalty is subtracted from the loss. That pushes the model away from the reference.",
        costs=["kl_penalty", "whole_loss"],
        edits={_TOKEN_LOSS: "-kl_coef * penalty - objective"},
    ),
    Mistake(
        "penalty_reversed",
        "d has the wrong sign, so the penalty does not estimate the KL divergence. Which "
        "log-probability is subtracted from which?",
        costs=["kl_penalty", "whole_loss"],
        edits={"d.exp() - d - 1": "(-d).exp() + d - 1"},
    ),
    *forms(
        "penalty_against_old_model",
        "The penalty uses old_log_probs. It should measure how far the model that is being "
        "trained is from the reference model.",
        (
            ["kl_penalty", "whole_loss"],
            {"ref_log_probs.detach() - log_probs": "old_log_probs.detach() - log_probs"},
        ),
        (
            ["kl_penalty", "whole_loss"],
            {"ref_log_probs.detach() - log_probs": "(ref_log_probs - old_log_probs).detach()"},
        ),
    ),
    Mistake(
        "per_token_not_passed_on",
        "The loss is always averaged per sequence, whatever per_token is.",
        costs=["whole_loss"],
        edits={
            "masked_mean(kl_coef * penalty - objective, mask, per_token)": (
                "masked_mean(kl_coef * penalty - objective, mask)"
            )
        },
    ),
    Mistake(
        "nan_in_the_gradient",
        "NaN or infinity at a False place changes the gradient. Masking afterwards is too late: "
        "in the backward pass, the gradient 0 is multiplied by those values. Check that both "
        "parts of the loss replace them before they compute with them.",
        costs=["loss_ignores_nan"],
        edits={
            "(log_probs - old_log_probs.detach()).masked_fill(~mask, 0.0)": (
                "log_probs - old_log_probs.detach()"
            ),
            "(ref_log_probs.detach() - log_probs).masked_fill(~mask, 0.0)": (
                "ref_log_probs.detach() - log_probs"
            ),
        },
    ),
    Mistake(
        "constants_get_gradients",
        "A gradient flows into old_log_probs, ref_log_probs or advantages. They are constants of "
        "the update.",
        costs=["trains_only_the_policy"],
        edits={
            "old_log_probs.detach()": "old_log_probs",
            "ref_log_probs.detach()": "ref_log_probs",
            "advantages.detach()": "advantages",
        },
    ),
]
