"""Known mistakes in 01_replay."""

from dataclasses import replace

from autograder.grading.mistake import Mistake

_CHECK_ROW = "row = self.checked_copy(transition)"
_ADVANCE = "self.cursor = (slot + 1) % self.capacity"
_DRAW = "slots = self.rng.choice(self.size, batch_size, replace=False)"
_GENERATOR = "self.rng = np.random.default_rng(seed)"
_EACH_FIELD = "(torch.from_numpy(field).to(self.device) for field in fields)"
_TO_DEVICE = "torch.from_numpy(field).to(self.device)"
_TO_NUMPY = "value.detach().cpu().numpy()"
_STATES = "np.zeros((capacity, *self.state_shape), self.state_dtype)"
_ACTIONS = "np.zeros((capacity, *self.action_shape), self.action_dtype)"
_REWARDS = "self.rewards = np.zeros(capacity, np.float32)"
_DONES = "self.dones = np.zeros(capacity, np.float32)"
_NAN_CHECK = "if not np.isfinite(given).all():"
_SHAPE_CHECK = "if given.shape != shape and not given.size == math.prod(shape) == 1:"
_COLUMNS = ("states", "actions", "rewards", "next_states", "dones", "steps")

_NOT_DETACHED = Mistake(
    "tensor_not_detached",
    "A tensor that requires gradients causes an error, or its autograd graph reaches the batch. "
    "Experience is data: check that you detach each field before you convert or store it.",
    costs=["field_from_any_tensor", "no_autograd_graph"],
    edits={_TO_NUMPY: "value.cpu().numpy()"},
)


def _keeps_callers_array(also: str = "") -> Mistake:
    return Mistake(
        "keeps_callers_array",
        "The buffer keeps a reference to the caller's array, so a row changes when the environment "
        "reuses that array. np.asarray and torch.as_tensor do not copy.",
        costs=["own_copy"],
        edits={
            _GENERATOR: _GENERATOR + "\nself.given = {}",
            _ADVANCE: _ADVANCE + "\nself.given[slot] = transition",
            _DRAW: _DRAW + "\nfor slot in set(slots) & set(self.given):"
            "\n    row = self.checked_copy(self.given[slot])"
            "\n    self.states[slot], self.actions[slot] = row.state, row.action"
            "\n    self.next_states[slot] = row.next_state" + also,
        },
    )


MISTAKES = [
    # The ring
    Mistake(
        "cursor_never_wraps",
        "Adding more rows than the capacity raises an IndexError. Check whether the write position "
        "goes past the end of the storage. In a ring, the slot after the last one is slot 0.",
        costs=["counts_rows", "overwrites_oldest"],
        edits={_ADVANCE: "self.cursor = slot + 1"},
    ),
    Mistake(
        "size_passes_capacity",
        "size keeps growing after the buffer is full. It counts the rows that are stored now, not "
        "the calls of add.",
        costs=["counts_rows", "overwrites_oldest"],
        edits={"self.size = min(self.size + 1, self.capacity)": "self.size += 1"},
    ),
    Mistake(
        "overwrites_newest",
        "Once the buffer is full, each new row replaces the newest one, so the early rows stay for "
        "ever. Check that the write position keeps moving after size has stopped.",
        costs=["overwrites_oldest"],
        edits={_ADVANCE: "self.cursor = min(slot + 1, self.capacity - 1)"},
    ),
    Mistake(
        "size_used_as_cursor",
        "Once the buffer is full, every new row goes to the first slot. Check whether the write "
        "position depends on size, which stops at the capacity. The position must keep moving.",
        costs=["overwrites_oldest"],
        edits={"slot = self.cursor": "slot = self.size % self.capacity"},
    ),
    Mistake(
        "full_buffer_drops_new_rows",
        "Rows that are added to a full buffer never come up in a batch, so the agent learns from "
        "its earliest behaviour for ever. Each new row should replace the oldest.",
        costs=["overwrites_oldest"],
        edits={
            "slot = self.cursor": "if self.size == self.capacity:\n    return\nslot = self.cursor"
        },
    ),
    Mistake(
        "stale_done",
        "done is wrong in a row that has replaced an older one. This happens if done is written "
        "only when it is True. Write every field on every add.",
        costs=["overwrites_oldest"],
        edits={"self.dones[slot] = row.done": "if row.done:\n    self.dones[slot] = 1"},
    ),
    Mistake(
        "next_state_is_state",
        "next_state comes back equal to state. Check what is written to each of the two, and that "
        "they are not one array under two names.",
        costs=["stores_fields"],
        edits={"self.next_states[slot] = row.next_state": "self.next_states[slot] = row.state"},
    ),
    Mistake(
        "integer_rewards",
        "Rewards lose their fractions. Look at the dtype of the storage that holds them.",
        costs=["stores_fields"],
        edits={_REWARDS: "self.rewards = np.zeros(capacity, int)"},
    ),
    Mistake(
        "steps_not_stored",
        "Every row comes back with steps = 1. The span, steps, is an attribute of a Transition, "
        "and is not among the five items that it unpacks to.",
        costs=["keeps_steps"],
        edits={"self.steps[slot] = row.steps": "self.steps[slot] = 1"},
    ),
    Mistake(
        "returns_a_plain_tuple",
        "sample returns a tuple of six, which callers cannot unpack as five. A Batch unpacks as "
        "five, and carries steps as an attribute.",
        costs=["keeps_steps", "batch_shapes"],
        edits={f"Batch(*{_EACH_FIELD})": f"tuple({_EACH_FIELD})"},
    ),
    Mistake(
        "truncated_stored_as_done",
        "A time limit is stored as done, which tells the learner that the state has no future. "
        "Only termination does that.",
        costs=["truncated_is_not_done"],
        edits={"self.dones[slot] = row.done": "self.dones[slot] = row.done or row.truncated"},
    ),
    # Sampling
    Mistake(
        "samples_empty_slots",
        "A buffer that is not full returns rows that were never added. Check whether you draw from "
        "the whole capacity. Only the first size slots hold experience.",
        costs=["only_stored_rows"],
        edits={_DRAW: _DRAW.replace("self.size", "self.capacity")},
    ),
    Mistake(
        "first_row_not_in_slot_0",
        "A buffer that is not full returns a row that was never added, and misses its newest row. "
        "This happens if the rows start in slot 1. Look at add: where is the write position when "
        "the first row is written?",
        costs=["only_stored_rows"],
        edits={"self.cursor = 0": "self.cursor = 1 % capacity"},
    ),
    Mistake(
        "samples_with_replacement",
        "A batch can hold one row twice. Draw the indices together, without replacement, and not "
        "one by one.",
        costs=["without_replacement"],
        edits={"replace=False": "replace=True"},
    ),
    Mistake(
        "never_samples_last_row",
        "The last stored row is never drawn. Check whether the upper bound of your draw is "
        "inclusive or exclusive.",
        costs=["uniform"],
        edits={_DRAW: _DRAW.replace("self.size", "max(self.size - 1, batch_size)")},
    ),
    Mistake(
        "samples_a_slice",
        "A batch is a run of consecutive rows, so it is as correlated as the episode was. Each row "
        "needs its own random index.",
        costs=["uniform"],
        edits={_DRAW: "slots = (self.rng.integers(self.size) + np.arange(batch_size)) % self.size"},
    ),
    Mistake(
        "same_batch_every_time",
        "Every call returns the same rows. The draw must be random, from a generator that is made "
        "once: one that is seeded again in each call repeats itself.",
        costs=["uniform"],
        edits={
            _GENERATOR: "self.seed = seed",
            "self.rng.choice": "np.random.default_rng(self.seed).choice",
        },
    ),
    Mistake(
        "seed_does_not_decide",
        "Two buffers with one seed give different batches. Check whether you draw from a global "
        "generator, or from one with no seed. The buffer needs one of its own, made from seed, "
        "even from 0.",
        costs=["reproducible"],
        edits={_GENERATOR: "self.rng = np.random"},
    ),
    Mistake(
        "seed_ignored",
        "Buffers with different seeds give the same batches, so runs that should be independent "
        "are not. Make the generator from the seed argument.",
        costs=["reproducible"],
        edits={_GENERATOR: "self.rng = np.random.default_rng(42)"},
    ),
    Mistake(
        "column_shaped_rewards",
        "reward and done have the shape [B, 1]. Combined with [B] values they broadcast to [B, B], "
        "and the loss is wrong without an error.",
        costs=["batch_shapes"],
        edits={line: line.replace("capacity", "(capacity, 1)") for line in (_REWARDS, _DONES)},
    ),
    Mistake(
        "batch_is_numpy",
        "At least one field of the batch is not a tensor. Check whether it is still a numpy array. "
        "A network needs tensors, and only a tensor can be on a GPU.",
        costs=["batch_shapes", "batch_on_device"],
        edits={_TO_DEVICE: "field"},
    ),
    Mistake(
        "boolean_done",
        "1 - done raises an error on your batch, and the TD target needs it. Check the dtype of "
        "done: torch refuses to subtract a bool tensor.",
        costs=["done_is_a_number"],
        edits={_DONES: "self.dones = np.zeros(capacity, bool)"},
    ),
    Mistake(
        "batch_is_a_view",
        "A batch shares memory with the buffer, so a change to the batch also changes the stored "
        "rows. A slice or a single index gives a view; an array of indices gives a copy.",
        costs=["batch_is_a_copy"],
        edits={
            _DRAW: _DRAW + "\nif batch_size == 1:\n    slots = slice(slots[0], slots[0] + 1)",
            "column.take(slots, axis=0)": "column[slots]",
        },
    ),
    # Inputs
    _keeps_callers_array(),
    Mistake(
        "field_is_not_copied",
        "The result shares memory with the value. np.asarray, Tensor.numpy and reshape all avoid "
        "a copy where they can.",
        costs=["field_is_a_copy"],
        edits={"given.astype(dtype)": "np.asarray(given, dtype)"},
    ),
    Mistake(
        "needs_a_transition",
        "add raises an AttributeError on a plain tuple. Check whether it reads an attribute that "
        "only a Transition has. checked_copy takes either kind.",
        costs=["any_form"],
        edits={"row.steps": "transition.steps"},
    ),
    Mistake(
        "flag_compared_by_identity",
        "done comes back wrong for a flag that is not a Python bool. Environments also send "
        "numpy.bool_ and 1. Check for a test such as `is True`, which is false for both.",
        costs=["any_form"],
        edits={"row.done": "transition[4] is True"},
    ),
    _NOT_DETACHED,
    replace(  # storage in torch raises nothing, and hands the graph on
        _NOT_DETACHED,
        costs=["no_autograd_graph"],
        edits={
            _ADVANCE: _ADVANCE + "\nself.graph = getattr(transition[0], 'requires_grad', False)",
            _EACH_FIELD: f"({_TO_DEVICE}.requires_grad_("
            "self.graph and column is self.rewards) for column, field in zip(columns, fields))",
        },
    ),
    Mistake(
        "dtype_keywords_ignored",
        "At least one of state, action and next_state comes back as float32, although its keyword "
        "asks for another dtype. Check the storage of each, and any conversion in add or sample. "
        "As float32, frames take four times the memory, and actions cannot index.",
        costs=["keeps_dtypes"],
        edits={
            _STATES: _STATES.replace("self.state_dtype", "np.float32"),
            _ACTIONS: _ACTIONS.replace("self.action_dtype", "np.float32"),
        },
    ),
    Mistake(
        "one_value_broadcasts",
        "A single value is accepted for a whole vector. This happens if an assignment broadcasts "
        "it, which raises no error. Compare the shapes yourself, for every field.",
        costs=["field_refuses_shape", "refuses_wrong_shape"],
        edits={
            _SHAPE_CHECK: "if given.size == 1:\n    given = np.full(shape, given.item())\n"
            "if given.shape != shape:"
        },
    ),
    Mistake(
        "nan_accepted",
        "A NaN is accepted. It would ruin the network thousands of steps later, when its row is "
        "drawn. No comparison finds it, not even ==.",
        costs=["field_refuses_nan", "refuses_nan"],
        edits={_NAN_CHECK: "if np.isinf(given).any():", "np.isfinite(field)": "~np.isinf(field)"},
    ),
    Mistake(
        "nan_lost_in_conversion",
        "A NaN gets through when the dtype is an integer. Check that you look for it before the "
        "conversion, which makes it an ordinary number.",
        costs=["field_refuses_nan", "refuses_nan"],
        edits={
            _NAN_CHECK: "if not np.isfinite(given.astype(dtype)).all():",
            "field == given": "np.isnan(given) | (field == given)",
        },
    ),
    Mistake(
        "refused_row_takes_a_slot",
        "add raises for a bad step, but the buffer then holds other rows than it would without "
        "that step. Check whether the write position or size has already moved. Change nothing "
        "until the step has passed its checks.",
        costs=["refuses_wrong_shape", "refuses_nan"],
        edits={
            "slot = self.cursor": "",
            _ADVANCE: "",
            _CHECK_ROW: f"slot = self.cursor\n{_ADVANCE}\n{_CHECK_ROW}",
        },
    ),
    Mistake(
        "half_written_row",
        "add raises for a bad step, but the stored rows have changed. This happens if some fields "
        "are written before a later one is refused. Check every field before you write any.",
        costs=["refuses_wrong_shape", "refuses_nan"],
        edits={
            _CHECK_ROW: "for name, column, value in zip(\n"
            "    ('state', 'action', 'reward', 'next_state'),\n"
            "    (self.states, self.actions, self.rewards, self.next_states),\n"
            "    transition,\n"
            "):\n"
            "    column[self.cursor] = as_field(name, value, column.shape[1:], column.dtype)\n"
            "row = self.checked_copy(transition)"
        },
    ),
    Mistake(
        "oversized_batch_accepted",
        "sample returns something when it is asked for more rows than are stored. The caller "
        "expects batch_size different rows, so raise an error if there are too few.",
        costs=["refuses_oversized_batch"],
        edits={"if batch_size > self.size:": "batch_size = min(batch_size, self.size)\nif False:"},
    ),
    Mistake(
        "zero_capacity_accepted",
        "A buffer with capacity 0 can be made, and fails only later, far from the cause. Refuse "
        "it in the constructor.",
        costs=["refuses_zero_capacity"],
        edits={"capacity < 1": "capacity < 0"},
    ),
    # Devices
    Mistake(
        "batch_stays_on_cpu",
        "Some or all fields of the batch are on the CPU although the buffer's device is the GPU. "
        "Check that you move each one, and keep the result: Tensor.to returns a new tensor, and "
        "leaves the old one where it is.",
        costs=["batch_on_device"],
        edits={_TO_DEVICE: "torch.from_numpy(field)"},
    ),
    *(
        Mistake(
            "one_field_stays_on_cpu",
            "At least one field of the batch is on the CPU. The loss uses all of them, so all of "
            "them must be on the buffer's device.",
            costs=["batch_on_device"],
            edits={
                _EACH_FIELD: f"(torch.from_numpy(field).to('cpu' if column is self.{name} "
                "else self.device) for column, field in zip(columns, fields))"
            },
        )
        for name in _COLUMNS
    ),
    Mistake(
        "gpu_hard_coded",
        "At least one field of the batch is on the GPU although the buffer was asked for the CPU. "
        "Check for a fixed device, as in .cuda(). Use the buffer's own device.",
        costs=["batch_on_device"],
        edits={_TO_DEVICE: "torch.from_numpy(field).cuda()"},
    ),
    Mistake(
        "gpu_tensor_read_as_numpy",
        "A tensor on the GPU causes a TypeError. Check whether it is handed to numpy, which cannot "
        "read the GPU's memory. A tensor has to come to the host before it can become an array.",
        costs=["field_from_any_tensor", "takes_gpu_tensors"],
        edits={_TO_NUMPY: "value.detach().numpy()"},
    ),
    _keeps_callers_array(also="\n    self.rewards[slot] = row.reward"),
]
