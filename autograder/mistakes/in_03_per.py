"""Known mistakes in 03_per."""

from autograder.grading.mistake import Mistake

_SET_LEAVES = "self.sums[nodes] = priorities"
_RESUM = "self.sums[nodes] = self.sums[2 * nodes] + self.sums[2 * nodes + 1]"
_GO_RIGHT = "go_right = (masses >= left) & (right > 0)"
_SUBTRACT = "masses = masses - left * go_right"
_NEW_PRIORITY = "self.tree.update(slot, self.max_priority)"
_DRAW = "slots = self.tree.find(self.rng.random(batch_size) * self.tree.total)"
_WEIGHTS = "weights = (priorities.min() / priorities) ** self.beta"
_RAW_WEIGHTS = "weights = (self.size * priorities / self.tree.total) ** -self.beta"
_UPLOAD = "torch.from_numpy(weights.astype(np.float32)).to(self.device)"
_CHECK = "slots, errors = self.checked_errors(data_idxs, priorities)"
_FORMULA = "stored = (np.abs(errors) + self.eps) ** self.alpha"
_STORE = "self.tree.update(slots, stored)"
_TRACK_MAX = "self.max_priority = stored.max(initial=self.max_priority)"
_LOSS = "(weights.detach().flatten() * errors**2).mean()"
_SHARED = "shared = state_size, action_size, device, seed"
_ONE_STEP = "if nstep == 1:\n    return PrioritizedReplayBuffer(capacity, eps, alpha, beta, **args)"
_CAPACITY = 'capacity = setting(cfg, "capacity")'
_WINDOW_INIT = "NStepReplayBuffer.__init__(self, capacity, n_step, gamma, *shared, **dtypes)"
_PER_INIT = "PrioritizedReplayBuffer.__init__(self, capacity, eps, alpha, beta, *shared, **dtypes)"
_NSTEP_CHECK = "if not isinstance(nstep, int | np.integer) or nstep < 1:"

_UPDATES = ["draws_in_proportion", "priority_formula", "sign_does_not_matter", "updates_named_rows"]
_WEIGHED = ["weight_formula", "n_step_priorities"]
_EVERY_ROW = ["draws_stored_rows", "n_step_endings", "every_row_gets_a_priority"]

MISTAKES = [
    # The sum tree
    Mistake(
        "tree_updated_by_differences",
        "The sums are corrected by the change of each leaf. Rounding errors then stay in them for "
        "ever: 1 + 1e20 - 1e20 is 0. A parent can be computed from its two children alone.",
        costs=["sums_do_not_drift"],
        edits={
            _SET_LEAVES: "nodes, first = np.unique(nodes, return_index=True)\n"
            "change = priorities.ravel()[first] - self.sums[nodes]\n"
            "self.sums[nodes] += change",
            _RESUM: "np.add.at(self.sums, nodes, change)",
        },
    ),
    Mistake(
        "repeated_slot_counts_twice",
        "A slot that is named twice has its change added to the sums twice. Draws are with "
        "replacement, so repeats are normal. Compute each parent from its children.",
        costs=["repeated_slot_counts_once", "sums_do_not_drift"],
        edits={
            _SET_LEAVES: "change = priorities - self.sums[nodes]\n" + _SET_LEAVES,
            _RESUM: "np.add.at(self.sums, nodes, change)",
        },
    ),
    *(
        Mistake(
            "walks_into_empty_leaf",
            "find returns a slot that holds nothing, for a mass at one end of the line from 0 to "
            "the total. Before you go into a subtree, check that its sum is above 0.",
            costs=["never_an_empty_leaf"],
            edits={_GO_RIGHT: f"go_right = {test}"},
        )
        for test in ("masses >= left", "masses > left")
    ),
    Mistake(
        "left_sum_not_subtracted",
        "Some slots are found too often, and others too rarely. Check whether the mass keeps its "
        "value when it goes right. The right subtree's line starts at 0 again, so the left "
        "subtree's part must no longer be in the mass.",
        costs=[
            *("finds_by_priority", *_EVERY_ROW, *_UPDATES, *_WEIGHED, "new_rows_get_the_largest"),
            *("errors_in_any_form", "takes_errors_from_gpu"),
            *("refuses_bad_error", "refused_row_gets_no_priority"),
        ],
        edits={_SUBTRACT: ""},
    ),
    Mistake(
        "find_changes_masses",
        "find overwrites the caller's array. This happens if it subtracts in place, as -= does. "
        "Work on a new array.",
        costs=["finds_by_priority"],
        edits={_SUBTRACT: "masses -= left * go_right"},
    ),
    # Priorities
    Mistake(
        "empty_slots_have_priority",
        "A buffer that is not full returns rows that were never added. Check whether slots that "
        "hold no row have a priority. A slot gets its first priority when a row is written to it.",
        costs=[*_EVERY_ROW, "stores_n_step_rows"],
        edits={
            _NEW_PRIORITY: "if self.size == 1:\n"
            "    self.tree.update(np.arange(self.capacity), np.ones(self.capacity))\n"
            + _NEW_PRIORITY
        },
    ),
    *(
        Mistake(
            "draws_ignore_priorities",
            "Every row is drawn about equally often, whatever its error. Check that sample draws "
            "by priority: each draw is a point on the line from 0 to the total, and a row can be "
            "drawn twice in one batch.",
            costs=["draws_in_proportion", "priority_formula", "n_step_priorities"],
            edits={_DRAW: draw},
        )
        for draw in (
            "slots = self.rng.integers(self.size, size=batch_size)",
            "chances = self.tree[np.arange(self.size)]\n"
            "slots = self.rng.choice(self.size, batch_size, False, chances / chances.sum())",
        )
    ),
    Mistake(
        "priorities_never_reach_the_tree",
        "update_priorities has no effect on the draws. The new priorities must go into the tree, "
        "and sample must search that tree.",
        costs=[*_UPDATES, *_WEIGHED],
        edits={_STORE: "", _TRACK_MAX: ""},
    ),
    Mistake(
        "alpha_not_applied",
        "The priority is the plain error plus eps. alpha sets how much the errors matter, and at "
        "0 it must give uniform replay.",
        costs=["priority_formula", "n_step_priorities"],
        edits={_FORMULA: "stored = np.abs(errors) + self.eps"},
    ),
    Mistake(
        "alpha_applied_twice",
        "The errors are raised to alpha twice. If the tree holds finished priorities, sample has "
        "nothing left to do to them.",
        costs=["priority_formula", "n_step_priorities"],
        edits={_FORMULA: _FORMULA + "\nstored **= self.alpha"},
    ),
    Mistake(
        "eps_left_out",
        "eps is missing, so a row whose error is 0 is never seen again, even when later learning "
        "makes its error large.",
        costs=["priority_formula", "n_step_priorities"],
        edits={_FORMULA: "stored = np.abs(errors) ** self.alpha"},
    ),
    Mistake(
        "eps_outside_the_power",
        "eps is added after the power. It belongs to the error, and is raised to alpha with it.",
        costs=["priority_formula", "n_step_priorities"],
        edits={_FORMULA: "stored = np.abs(errors) ** self.alpha + self.eps"},
    ),
    Mistake(
        "no_absolute_value",
        "A negative error is not treated like a positive one of the same size. Check that you "
        "remove its sign, or the priority is negative or NaN. A value that is too high by 2 is as "
        "surprising as one that is too low by 2.",
        costs=["sign_does_not_matter"],
        edits={"np.abs(errors) + self.eps": "errors + self.eps"},
    ),
    Mistake(
        "eps_inside_absolute_value",
        "eps is added before the sign is removed, so it shrinks a negative error, even to 0.",
        costs=["sign_does_not_matter"],
        edits={"np.abs(errors) + self.eps": "np.abs(errors + self.eps)"},
    ),
    Mistake(
        "update_goes_by_position",
        "The k-th error goes to the k-th smallest index, as if they were sorted. It belongs "
        "to the row that the k-th index names.",
        costs=["updates_named_rows"],
        edits={_STORE: "self.tree.update(np.sort(slots), stored)"},
    ),
    Mistake(
        "priority_never_falls",
        "A row keeps the largest priority that it ever had, so rows that have been learned go on "
        "being replayed. The latest error replaces the one before.",
        costs=["updates_named_rows"],
        edits={
            _STORE: "old = self.tree[slots]\n"
            "self.tree.update(slots, np.where(old == 1, stored, np.maximum(old, stored)))"
        },
    ),
    Mistake(
        "alpha_applied_twice_to_new_row",
        "A new row's priority is the largest one raised to alpha again. The stored number is "
        "already a result of the formula.",
        costs=["new_rows_get_the_largest", "n_step_priorities"],
        edits={_NEW_PRIORITY: "self.tree.update(slot, self.max_priority**self.alpha)"},
    ),
    Mistake(
        "largest_priority_not_tracked",
        "New rows keep getting the starting priority. Once other rows have far larger ones, a new "
        "row may be overwritten before it is ever seen.",
        costs=["new_rows_get_the_largest", "n_step_priorities"],
        edits={_TRACK_MAX: ""},
    ),
    Mistake(
        "largest_of_last_update",
        "A new row gets the largest priority of the last update only. Rows outside that batch "
        "count too.",
        costs=["new_rows_get_the_largest", "n_step_priorities"],
        edits={_TRACK_MAX: "self.max_priority = stored.max()"},
    ),
    Mistake(
        "new_row_gets_largest_error",
        "A new row gets the largest error, which is on another scale than the priorities. "
        "Remember the largest value that went into the tree.",
        costs=["new_rows_get_the_largest", "n_step_priorities"],
        edits={"stored.max": "np.abs(errors).max"},
    ),
    Mistake(
        "new_row_inherits_priority",
        "A row that replaces an old one keeps the old one's priority. It is a different "
        "transition, whose error nobody knows yet.",
        costs=["new_rows_get_the_largest", "n_step_priorities"],
        edits={_NEW_PRIORITY: "if not self.tree[slot]:\n    " + _NEW_PRIORITY},
    ),
    Mistake(
        "priority_goes_to_next_slot",
        "The draws do not fit the rows that were added. Check whether the new priority goes to the "
        "slot after the new row's. Storing a row moves the cursor on, so remember the slot before "
        "you store.",
        costs=[
            *(*_EVERY_ROW, "draws_in_proportion", "updates_named_rows", "new_rows_get_the_largest"),
            *(*_WEIGHED, "largest_weight_is_one", "refuses_bad_error", "stores_n_step_rows"),
        ],
        edits={_NEW_PRIORITY: "self.tree.update(self.cursor, self.max_priority)"},
    ),
    # Weights
    Mistake(
        "one_weight_per_stored_row",
        "There is a weight for every row of the buffer. The loss needs one for each row of the "
        "batch, in the batch's order.",
        costs=["one_weight_per_row", "weight_formula", "n_step_priorities"],
        edits={"priorities = self.tree[slots]": "priorities = self.tree[np.arange(self.size)]"},
    ),
    Mistake(
        "weights_and_indices_swapped",
        "The weights or the indices from sample do not work as such. Check whether the two have "
        "changed places. sample returns the batch, then the weights, then the indices.",
        costs=[
            *(*_UPDATES, *_WEIGHED, "new_rows_get_the_largest", "one_weight_per_row"),
            *("largest_weight_is_one", "samples_on_gpu", "n_step_on_gpu"),
        ],
        edits={"self.rows_at(slots), on_device, slots": "self.rows_at(slots), slots, on_device"},
    ),
    Mistake(
        "column_shaped_weights",
        "The weights are [B, 1]. Times a loss of shape [B], that broadcasts to [B, B] without an "
        "error, and every row gets the same mean weight.",
        costs=["one_weight_per_row"],
        edits={_UPLOAD: _UPLOAD + "[:, None]"},
    ),
    Mistake(
        "weight_exponent_has_wrong_sign",
        "Rows that are drawn often get the larger weights, which doubles the bias. A row that is "
        "drawn rarely needs the larger weight.",
        costs=["weight_formula", "n_step_priorities"],
        edits={_WEIGHTS: "weights = (priorities / priorities.max()) ** self.beta"},
    ),
    Mistake(
        "weights_ignore_beta",
        "The weights always remove all of the bias. beta says how much of it they should remove.",
        costs=["weight_formula", "n_step_priorities"],
        edits={_WEIGHTS: "weights = priorities.min() / priorities"},
    ),
    Mistake(
        "weights_not_normalized",
        "The largest weight is not 1, in the batch or in the buffer. Check that you divide by the "
        "largest weight, after the power, so that a weight never makes an update larger.",
        costs=["largest_weight_is_one"],
        edits={_WEIGHTS: _RAW_WEIGHTS},
    ),
    Mistake(
        "weights_sum_to_one",
        "The weights are divided by their sum, so a larger batch makes smaller updates. The loss "
        "already takes a mean. The largest weight should be 1.",
        costs=["largest_weight_is_one"],
        edits={_WEIGHTS: _RAW_WEIGHTS + "\nweights /= weights.sum()"},
    ),
    Mistake(
        "weights_average_one",
        "The weights are divided by their mean, so some are above 1 and make an update larger. "
        "The largest weight should be 1.",
        costs=["largest_weight_is_one"],
        edits={_WEIGHTS: _RAW_WEIGHTS + "\nweights /= weights.mean()"},
    ),
    Mistake(
        "beta_read_once",
        "After beta is changed, the weights differ from those of a buffer that was made with the "
        "new value. Check whether they still use the beta from the start. Training slowly raises "
        "self.beta, so read it again for each batch.",
        costs=["beta_can_be_annealed"],
        edits={
            _WEIGHTS: "weights = (priorities.min() / priorities) ** "
            "vars(self).setdefault('b', self.beta)"
        },
    ),
    # Inputs
    Mistake(
        "errors_not_detached",
        "TD errors that require gradients, as those from a network do, cause an exception. Check "
        "whether they reach numpy with their graph. A priority is only a number. checked_errors "
        "takes them in any form.",
        costs=["errors_in_any_form"],
        edits={
            _CHECK: "if isinstance(priorities, Tensor):\n"
            "    priorities = priorities.cpu().numpy()\n" + _CHECK
        },
    ),
    Mistake(
        "errors_left_on_gpu",
        "TD errors on the GPU cause an exception. Check that you move them to the host first, "
        "because the tree is in numpy. checked_errors takes them from any device.",
        costs=["takes_errors_from_gpu"],
        edits={
            _CHECK: "if isinstance(priorities, Tensor):\n"
            "    priorities = priorities.detach().numpy()\n" + _CHECK
        },
    ),
    Mistake(
        "errors_changed_in_place",
        "The caller's errors are overwritten, and the caller may still need them for the loss or "
        "a log. Compute the priorities into a new array.",
        costs=["errors_in_any_form"],
        edits={
            _STORE: _STORE + "\nif isinstance(priorities, np.ndarray):\n    priorities += self.eps"
        },
    ),
    Mistake(
        "nan_error_accepted",
        "A NaN or infinite error is accepted. It means that training has diverged, and in the tree "
        "it would spoil every sum above it. Raise now, while the cause is near.",
        costs=["refuses_bad_error"],
        edits={
            _CHECK: "if isinstance(priorities, np.ndarray) and not np.isfinite(priorities).all():\n"
            "    return\n" + _CHECK
        },
    ),
    Mistake(
        "bad_update_half_applied",
        "The bad error is refused, but the draws still change. This happens if the errors before "
        "it are already stored, or count for the largest priority. Check the whole batch before "
        "you change anything.",
        costs=["refuses_bad_error"],
        edits={
            _CHECK: "first = self.checked_errors(data_idxs[:1], priorities[:1])\n"
            "self.tree.update(first[0], (np.abs(first[1]) + self.eps) ** self.alpha)\n" + _CHECK
        },
    ),
    Mistake(
        "priority_set_before_row_is_checked",
        "A refused row still changes the priorities. Give the slot its priority only after the "
        "row is stored.",
        costs=["refused_row_gets_no_priority"],
        edits={
            f"super().add(transition)\n{_NEW_PRIORITY}": f"{_NEW_PRIORITY}\nsuper().add(transition)"
        },
    ),
    Mistake(
        "draws_from_global_generator",
        "The same seed does not give the same draws. Draw with the buffer's own generator, made "
        "from the seed: any other code can disturb a global one.",
        costs=["draws_follow_the_seed"],
        edits={"self.rng.random(batch_size)": "np.random.random(batch_size)"},
    ),
    Mistake(
        "weights_stay_on_cpu",
        "The weights are on the CPU although the buffer's device is the GPU. The loss multiplies "
        "them with values from the batch, so both must be on that device.",
        costs=["samples_on_gpu", "n_step_on_gpu"],
        edits={_UPLOAD: "torch.from_numpy(weights.astype(np.float32))"},
    ),
    # The loss
    Mistake(
        "weights_broadcast_against_loss",
        "The loss changes when the weights are [B, 1] and not [B]. Check whether [B, 1] meets [B]: "
        "that broadcasts to [B, B], in which every row meets every other row's values. Bring all "
        "three tensors to one shape first.",
        costs=["columns_do_not_broadcast"],
        edits={"weights.detach().flatten()": "weights.detach()"},
    ),
    Mistake(
        "weights_ignored",
        "Every row counts the same, so the rows that are drawn most often bias the result.",
        costs=["weighted_mean_square", "step_uses_weights"],
        edits={_LOSS: "(errors**2).mean()"},
    ),
    Mistake(
        "weights_squared",
        "The weight is squared together with the error. It scales a row's loss, after the square.",
        costs=["weighted_mean_square", "step_uses_weights"],
        edits={_LOSS: "((weights.detach().flatten() * errors) ** 2).mean()"},
    ),
    Mistake(
        "weights_applied_after_the_mean",
        "Every error gets the same, average weight. Either the errors are averaged too early, or "
        "[B, 1] broadcasts against [B]. Multiply each row's loss by its own weight before you "
        "take the mean.",
        costs=["weighted_mean_square", "step_uses_weights"],
        edits={_LOSS: "weights.detach().mean() * (errors**2).mean()"},
    ),
    Mistake(
        "loss_is_a_sum",
        "The loss is a sum, so the size of an update grows with the batch. Take the mean.",
        costs=["weighted_mean_square", "step_moves_q"],
        edits={_LOSS: _LOSS.replace("mean()", "sum()")},
    ),
    Mistake(
        "loss_divided_by_weights",
        "The loss is divided by the sum of the weights, which undoes their scale. Divide by the "
        "number of rows.",
        costs=["weighted_mean_square", "step_uses_weights"],
        edits={_LOSS: "(weights.detach().flatten() * errors**2).sum() / weights.detach().sum()"},
    ),
    *(
        Mistake(
            "gradient_flows_into_constants",
            "Gradients reach the target or the weights, so the optimizer could lower the loss by "
            "moving those. Both are constants.",
            costs=["gradient_reaches_prediction_only"],
            edits={f"{name}.detach()": name for name in attached},
        )
        for attached in (["target", "weights"], ["weights"])
    ),
    Mistake(
        "loss_moved_to_cpu",
        "The loss comes back on the CPU. That makes the host wait for the GPU at every step. Leave "
        "it where its inputs are.",
        costs=["loss_on_gpu"],
        edits={_LOSS: _LOSS + ".cpu()"},
    ),
    # N-step rows
    Mistake(
        "window_too_short",
        "Each row spans a single step. Check that n_step reaches the window, and that add sends "
        "each step through the window.",
        costs=["stores_n_step_rows", "n_step_endings"],
        edits={_WINDOW_INIT: _WINDOW_INIT.replace("n_step, gamma", "1, gamma")},
    ),
    Mistake(
        "alpha_and_beta_swapped",
        "The draws do not follow the alpha that was given. Check whether alpha and beta have "
        "changed places on their way to the parent. alpha shapes the draws, and beta the weights.",
        costs=["n_step_priorities"],
        edits={_PER_INIT: _PER_INIT.replace("alpha, beta", "beta, alpha")},
    ),
    Mistake(
        "one_priority_per_step",
        "After an episode ends, some of its rows are never drawn. Check whether each call of add "
        "sets just one priority. Every row needs a priority, also when one step stores several.",
        costs=["n_step_endings", "every_row_gets_a_priority"],
        edits={
            _PER_INIT: _PER_INIT + "\ndef add(transition):\n"
            "    slot, size = self.cursor, self.size\n"
            "    NStepReplayBuffer.add(self, transition)\n"
            "    others = slot + np.arange(1, self.size - size)\n"
            "    self.tree.update(others, 0 * others)\n"
            "self.add = add"
        },
    ),
    Mistake(
        "seed_not_passed_on",
        "Two buffers with one seed draw different rows, so no run can be repeated. Check that the "
        "seed reaches both parents. Each parent's constructor makes the storage, and the second "
        "replaces what the first made.",
        costs=["n_step_seed_and_dtypes"],
        edits={_SHARED: _SHARED.replace(", seed", "")},
    ),
    Mistake(
        "dtypes_not_passed_on",
        "At least one field lacks the dtype that its keyword asks for. Check that the dtype "
        "keywords reach both parents. Each parent's constructor makes the storage, and the second "
        "replaces what the first made.",
        costs=["n_step_seed_and_dtypes"],
        edits={_PER_INIT: _PER_INIT.replace(", **dtypes", "")},
    ),
    Mistake(
        "n_step_device_not_passed_on",
        "Some or all tensors from sample are on the CPU although the buffer's device is the GPU. "
        "Check that the device reaches the constructors of both parents.",
        costs=["n_step_on_gpu"],
        edits={_SHARED: _SHARED.replace("device", "'cpu'")},
    ),
    # get_buffer
    Mistake(
        "per_hides_n_step",
        "With use_per, an nstep above 1 can still give a buffer of single steps. Check how that "
        "branch tests nstep. The two are separate choices, which make four classes.",
        costs=["builds_replay_buffers"],
        edits={_ONE_STEP: _ONE_STEP.replace("nstep == 1", "True")},
    ),
    Mistake(
        "per_settings_out_of_order",
        "The priority settings are in the wrong order. The constructor takes eps, alpha, beta.",
        costs=["builds_replay_buffers"],
        edits={'"per_eps", "per_alpha", "per_beta"': '"per_alpha", "per_beta", "per_eps"'},
    ),
    Mistake(
        "per_wins_over_ppo",
        "get_buffer does not build the PPO buffer when use_per and nstep are set too. Check that "
        "use_ppo is tested first. PPO learns from its latest rollout only, so the replay settings "
        "mean nothing to it.",
        costs=["builds_ppo_buffer"],
        edits={"if use_ppo:": 'if use_ppo and not setting(cfg, "use_per"):'},
    ),
    Mistake(
        "vec_envs_not_passed_on",
        "The PPO buffer is not told how many environments there are. cfg calls that vec_envs, and "
        "the constructor num_envs.",
        costs=["builds_ppo_buffer"],
        edits={"num_envs=num_envs, ": ""},
    ),
    Mistake(
        "reads_settings_it_does_not_need",
        "A cfg is refused although it has all that the chosen class needs. Check whether you read "
        "a setting that only another class needs. Read each one in the branch that uses it.",
        costs=["reads_any_cfg"],
        edits={_CAPACITY: f'{_CAPACITY}\nsetting(cfg, "gamma")'},
    ),
    Mistake(
        "cfg_read_by_attribute",
        "get_buffer raises an AttributeError when cfg is a dict. Check whether a setting is read "
        "as an attribute of cfg. The provided setting() reads from every kind.",
        costs=["reads_any_cfg"],
        edits={_CAPACITY: "capacity = cfg.capacity"},
    ),
    Mistake(
        "bad_nstep_accepted",
        "At least one bad nstep is accepted with no error, which hides a mistake in the "
        "configuration. Check both rules: nstep must be a whole number, and it must be at least 1.",
        costs=["refuses_bad_nstep"],
        edits={_NSTEP_CHECK: "nstep = max(nstep, 1)\nif False:"},
    ),
    Mistake(
        "priorities_never_renewed",
        "The buffer does not get the TD errors. So every row keeps its first priority, and the "
        "draws stay uniform.",
        costs=["step_renews_priorities"],
        edits={"buffer.update_priorities(drawn_indices, (wanted - predicted).detach())": ""},
    ),
    Mistake(
        "priority_from_the_loss",
        "The buffer gets each row's error squared or weighted, as in the loss. It needs the plain "
        "TD error, and applies alpha by itself.",
        costs=["step_renews_priorities"],
        edits={"(wanted - predicted).detach()": "(wanted - predicted).detach() ** 2"},
    ),
    Mistake(
        "priority_from_the_loss",
        "The buffer gets each row's error squared or weighted, as in the loss. It needs the plain "
        "TD error, and applies alpha by itself.",
        costs=["step_renews_priorities"],
        edits={"(wanted - predicted).detach()": "weights * (wanted - predicted).detach()"},
    ),
    Mistake(
        "priority_from_the_loss",
        "The buffer gets each row's error squared or weighted, as in the loss. It needs the plain "
        "TD error, and applies alpha by itself.",
        costs=["step_renews_priorities"],
        edits={"(wanted - predicted).detach()": "weights * (wanted - predicted).detach() ** 2"},
    ),
    Mistake(
        "priority_without_next_value",
        "The errors that the buffer gets are the same whether or not a row is done, although the "
        "step is not. Check whether they leave out the next state's value, or done. Both need the "
        "same target.",
        costs=["step_renews_priorities"],
        edits={"(wanted - predicted).detach()": "(drawn.reward - predicted).detach()"},
    ),
    Mistake(
        "step_without_weights",
        "The step gives every row the same weight. Rows that are drawn often then count too much, "
        "and the values are biased.",
        costs=["step_uses_weights"],
        edits={
            "weighted_td_loss(predicted, wanted, weights)": (
                "weighted_td_loss(predicted, wanted, torch.ones_like(weights))"
            )
        },
    ),
    Mistake(
        "step_discounts_once",
        "The next value is discounted by gamma only once. A row can span several steps.",
        costs=["step_bootstraps"],
        edits={"gamma**drawn.steps": "gamma"},
    ),
    Mistake(
        "step_keeps_gradients",
        "Gradients that were there before the call change the step. backward adds to them, so "
        "clear them before it.",
        costs=["step_has_fresh_gradients"],
        edits={"optimizer.zero_grad()": ""},
    ),
]
