"""Known mistakes in 05_devices."""

from autograder.grading.mistake import Mistake

_ITEMS = "items = [map_leaves(function, item) for item in value]"
_REBUILD = 'return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)'
_NEW_DICT = "mapped = copy.copy(value)"
_NESTED = ["downloads_nested_states", "uploads_nested_states"]

_PINNED = "pinned = torch.cuda.is_available()"
_COPY = "return target.copy_(tensor.detach())"
_DOWNLOAD = 'self._host_copy = self._moved(torch.device("cpu"), download)'
_UPLOAD = "return self._moved(gpu, lambda tensor: tensor.to(gpu, non_blocking=True))"
_UPLOADED = _UPLOAD.replace("return", "moved =")
_OTHER = "return self._moved(target, lambda tensor: tensor.to(target))"
_DEF_ITER = "def __iter__(self) -> Iterator[Any]:"
_ITER = "return (getattr(self, field.name) for field in fields(self))"
_STATE = 'return vars(self) | {"_host_copy": None}'

_WAIT = "self.uploaded.synchronize()"
_SEND = "stage.to(self.device, non_blocking=self.on_gpu, copy=True)"
_COPY_PER_ROW = (
    "copy_per_row",
    "Each row is copied to the GPU by itself, and each copy has a fixed cost. Gather the rows in "
    "the staging tensors, then move each whole field.",
)

_SIZE = "size = values.abs().sum().item()"
_BOUND = "return len(values) * torch.finfo(values.dtype).eps * size"
_COVERS = ["covers_any_order", "covers_cancellation"]

MISTAKES = [
    # map_leaves
    Mistake(
        "dict_left_behind",
        "A dict is treated as a leaf, so the tensors inside it are never reached. It is a "
        "container too: its values are mapped, and its keys stay.",
        costs=["reaches_every_leaf", "builds_new_containers", *_NESTED],
        edits={"if isinstance(value, dict):": "if False:"},
    ),
    Mistake(
        "list_left_behind",
        "A list is treated as a leaf, so the tensors inside it are never reached.",
        costs=["reaches_every_leaf", "builds_new_containers", *_NESTED],
        edits={"isinstance(value, tuple | list)": "isinstance(value, tuple)"},
    ),
    Mistake(
        "only_one_level_deep",
        "The items of a container are treated as leaves, but each may be a container again. "
        "Mapping an item is the same problem as mapping the whole.",
        costs=["reaches_every_leaf", *_NESTED],
        edits={
            _ITEMS: "items = [function(item) for item in value]",
            "mapped[key] = map_leaves(function, item)": "mapped[key] = function(item)",
        },
    ),
    Mistake(
        "only_tensors_are_leaves",
        "Leaves that are not tensors never reach the function. The function decides what to do "
        "with them: a state object is such a leaf.",
        costs=["reaches_every_leaf", *_NESTED],
        edits={
            "return function(value)": "return function(value) if torch.is_tensor(value) else value"
        },
    ),
    Mistake(
        "tuples_become_lists",
        "Every sequence comes back as a list. Code that is given the state may rely on its type, "
        "so rebuild each container as what it was.",
        costs=["keeps_containers", "survives_round_trip"],
        edits={_REBUILD: "return items"},
    ),
    *(
        Mistake(
            "namedtuple_not_rebuilt",
            "A namedtuple is a tuple, but of a type of its own, whose constructor takes one "
            "argument for each field instead of one sequence.",
            costs=["keeps_containers"],
            edits={_REBUILD: rebuild},
        )
        for rebuild in (
            "return type(value)(items)",
            "return tuple(items) if isinstance(value, tuple) else items",
        )
    ),
    Mistake(
        "dict_type_lost",
        "Every kind of dict comes back as a plain one. Rebuild it as the type that it was.",
        costs=["keeps_containers"],
        edits={_NEW_DICT: "mapped = {}"},
    ),
    Mistake(
        "maps_in_place",
        "The results are written into the container that was passed in, so the caller's state "
        "changes too. Fill a new container.",
        costs=["builds_new_containers", "leaves_original_alone"],
        edits={_NEW_DICT: "mapped = value"},
    ),
    # Experience
    Mistake(
        "no_cache",
        "A second call of cpu() copies everything again. Keep the first result, and return it "
        "again.",
        costs=["host_copy_is_cached"],
        edits={"if self._host_copy is None:": "if True:"},
    ),
    Mistake(
        "host_copy_not_pinned",
        "The copy is in ordinary, pageable memory, which is what Tensor.cpu() gives. A later "
        "upload can run in the background only from pinned memory.",
        costs=["host_copy_is_pinned"],
        edits={_PINNED: "pinned = False"},
    ),
    Mistake(
        "pins_only_downloads",
        "Tensors that were on the host already stay pageable. The host copy is pinned wherever "
        "its tensors came from.",
        costs=["host_copy_is_pinned"],
        edits={_PINNED: "pinned = tensor.is_cuda"},
    ),
    Mistake(
        "pins_without_a_gpu",
        "Pinned memory comes from the GPU's driver, so asking for it fails where there is none. "
        "Find out at each call whether there is a GPU, not once when the cell runs.",
        costs=["works_without_gpu"],
        edits={_PINNED: "pinned = True"},
    ),
    Mistake(
        "download_read_before_sync",
        "A non_blocking download returns before its values have arrived, and nothing makes the "
        "host wait when it reads them. Wait for the GPU before you return the copy.",
        costs=["download_has_finished"],
        edits={_COPY: "return target.copy_(tensor.detach(), non_blocking=True)"},
    ),
    Mistake(
        "host_copy_keeps_graph",
        "Autograd records a copy like any other operation, so the host copy keeps the whole graph "
        "alive, and with it the GPU memory that the move was meant to free.",
        costs=["host_copy_has_no_graph"],
        edits={_COPY: "return target.copy_(tensor)"},
    ),
    Mistake(
        "dtype_lost",
        "Every tensor comes back as float32, the default of a new tensor. A uint8 frame then "
        "takes four times the memory, and an action can no longer index.",
        costs=["survives_round_trip"],
        edits={"dtype=tensor.dtype, ": ""},
    ),
    Mistake(
        "agent_state_stays_on_gpu",
        "The agent states are not moved. A recurrent agent's memory is made of tensors too.",
        costs=["downloads_every_field", "downloads_nested_states"],
        edits={
            _DOWNLOAD: 'host = self._moved(torch.device("cpu"), download)\n'
            "host.agent_state, host.next_agent_state = self.agent_state, self.next_agent_state\n"
            "self._host_copy = host"
        },
    ),
    Mistake(
        "agent_state_stays_on_host",
        "The agent states are not uploaded, so a recurrent network would meet two devices.",
        costs=["uploads_every_field", "uploads_nested_states"],
        edits={
            _UPLOAD: f"{_UPLOADED}\n"
            "moved.agent_state, moved.next_agent_state = self.agent_state, self.next_agent_state\n"
            "return moved"
        },
    ),
    Mistake(
        "nested_state_left_behind",
        "Only fields that are themselves tensors are uploaded. A state may hold its tensors "
        "inside tuples, lists, dicts or an object.",
        costs=["uploads_nested_states"],
        edits={
            _UPLOAD: "items = [getattr(self, field.name) for field in fields(self)]\n"
            "return type(self)(*(x.to(gpu, non_blocking=True) if torch.is_tensor(x) else x "
            "for x in items))"
        },
    ),
    Mistake(
        "upload_blocks",
        "The host waits for each copy. You do not need to wait for an upload: the GPU works in "
        "order, so whatever uses the tensor there comes after the copy.",
        costs=["upload_does_not_block"],
        edits={"tensor.to(gpu, non_blocking=True)": "tensor.to(gpu)"},
    ),
    Mistake(
        "upload_cached",
        "The result of cuda() is kept. Every Experience that was ever sampled would then keep its "
        "GPU memory, and a GPU has little memory.",
        costs=["upload_is_not_cached"],
        edits={
            _UPLOAD: 'if "_gpu_copy" not in vars(self):\n'
            f"    {_UPLOAD.replace('return', 'self._gpu_copy =')}\n"
            "return self._gpu_copy"
        },
    ),
    Mistake(
        "moves_in_place",
        "The original's fields are replaced, so the Experience in the buffer stays on the GPU. "
        "Like Tensor.cuda(), and unlike Module.cuda(), this returns a new object.",
        costs=["leaves_original_alone", "upload_is_not_cached"],
        edits={_UPLOAD: f"{_UPLOADED}\nvars(self).update(vars(moved))\nreturn self"},
    ),
    Mistake(
        "device_compared_as_text",
        'The device is compared with a string, but "cuda:0" and torch.device("cuda") mean a GPU '
        "too. Make a torch.device of it, and look at its type.",
        costs=["to_any_device"],
        edits={
            'target.type == "cpu"': 'device == "cpu"',
            'target.type == "cuda"': 'device == "cuda"',
        },
    ),
    Mistake(
        "to_skips_cpu",
        "to() moves to the CPU by itself, without the pinning and the cache that cpu() has.",
        costs=["to_any_device"],
        edits={'if target.type == "cpu":': "if False:"},
    ),
    *(
        Mistake(
            "only_two_devices",
            "For a device that is neither the CPU nor CUDA, such as a Mac's GPU, the result's "
            "tensors are not on that device. Move them there, and return what was moved.",
            costs=["to_any_device"],
            edits={_OTHER: f"return self.{method}()"},
        )
        for method in ("cpu", "cuda")
    ),
    Mistake(
        "unpacking_copies",
        "Unpacking gives copies. dataclasses.astuple and asdict deep-copy every field, which for "
        "tensors on a GPU is slow and doubles the memory.",
        costs=["unpacks_in_order"],
        edits={_ITER: "return (copy.deepcopy(getattr(self, f.name)) for f in fields(self))"},
    ),
    Mistake(
        "unpacks_the_cache",
        "Unpacking gives every attribute, and the cache is one. Give only the eight fields.",
        costs=["unpacks_in_order"],
        edits={_ITER: "return iter(vars(self).values())"},
    ),
    Mistake(
        "getattr_recurses",
        "pickle and copy make an empty object and then look for methods on it. A __getattr__ that "
        "forwards to self.state finds no state yet, and so calls itself without end.",
        costs=["can_be_duplicated", "duplicate_has_own_cache"],
        edits={
            _DEF_ITER: "def __getattr__(self, name):\n"
            f"    return getattr(self.state, name)\n\n{_DEF_ITER}"
        },
    ),
    Mistake(
        "cache_is_duplicated",
        "The duplicate also gets the cache. Copies of pinned tensors are pageable, so its cpu() "
        "hands out memory that is not pinned, and a pickle is twice the size.",
        costs=["duplicate_has_own_cache"],
        edits={_STATE: "return dict(vars(self))"},
    ),
    Mistake(
        "duplicating_empties_the_cache",
        "vars(self) is the object's own dict and no copy, so emptying the cache there empties "
        "the original's.",
        costs=["duplicate_has_own_cache"],
        edits={_STATE: 'vars(self)["_host_copy"] = None\nreturn vars(self)'},
    ),
    Mistake(
        "duplicate_lacks_the_cache",
        "The duplicate has no _host_copy at all. It is made without a call of __init__, so it has "
        "only the attributes that __getstate__ gives it.",
        costs=["duplicate_has_own_cache"],
        edits={_STATE: "return {f.name: getattr(self, f.name) for f in fields(self)}"},
    ),
    # Uploading batches
    Mistake(
        *_COPY_PER_ROW,
        costs=["one_copy_per_field"],
        edits={_SEND: "torch.stack([x.to(self.device, non_blocking=True) for x in stage])"},
    ),
    Mistake(
        *_COPY_PER_ROW,
        costs=["one_copy_per_field", "through_pinned_staging"],
        edits={_SEND: "torch.stack([x.clone().to(self.device, non_blocking=True) for x in stage])"},
    ),
    Mistake(
        "staging_not_used",
        "The copy starts in pageable memory. torch.stack makes a new, ordinary tensor unless it is "
        "told where to write, and assigning to a name does not fill the tensor that it named.",
        costs=["through_pinned_staging"],
        edits={_SEND: _SEND.replace("stage", "stage.clone()")},
    ),
    Mistake(
        "pins_every_batch",
        "New memory is pinned for each batch, which costs an allocation and one more copy on the "
        "host. The staging tensors are pinned already.",
        costs=["through_pinned_staging"],
        edits={
            _SEND: _SEND.replace("stage", "(stage.clone().pin_memory() if self.on_gpu else stage)")
        },
    ),
    Mistake(
        "waits_for_own_copies",
        "upload returns only when its copies have finished, by a blocking copy or a wait at its "
        "end. That is safe, but nothing overlaps. Wait as late as you can: just before the "
        "staging tensors are written again.",
        costs=["returns_while_copying"],
        edits={"non_blocking=self.on_gpu": "non_blocking=False"},
    ),
    Mistake(
        "staging_overwritten_in_flight",
        "The next batch is written while the last is still being read, so the GPU can get a "
        "mixture of both. Wait before you write. An event waits only for what was queued before "
        "it was recorded, and for nothing if it never was.",
        costs=["no_upload_race"],
        edits={_WAIT: "pass"},
    ),
    Mistake(
        "batch_is_the_staging",
        "A move to the device that a tensor is on already returns that very tensor. So on the CPU "
        "the batch is the staging memory, and the next upload overwrites it.",
        costs=["earlier_batch_survives"],
        edits={_SEND: _SEND.replace(", copy=True", "")},
    ),
    Mistake(
        "waits_for_a_missing_gpu",
        'With the device "cpu" there may be no GPU to wait for, and torch.cuda raises.',
        costs=["earlier_batch_survives"],
        edits={f"if self.uploaded is not None:\n    {_WAIT}": "torch.cuda.synchronize()"},
    ),
    Mistake(
        "batch_cast_to_float",
        "Every field becomes float32. Frames should be copied as uint8, at a quarter of the "
        "bytes, and actions must stay integers.",
        costs=["stacks_rows"],
        edits={_SEND: f"{_SEND}.float()"},
    ),
    # Tolerances
    *(
        Mistake(
            "relative_to_the_sum",
            "The tolerance is too small when the terms cancel. The sum is then tiny, but the "
            "rounding happened on the way, when the partial sums were large.",
            costs=["covers_cancellation"],
            edits={_SIZE: f"size = {size}"},
        )
        for size in ("abs(values.sum().item())", "values.sum().item()")
    ),
    Mistake(
        "too_few_roundings",
        "The tolerance is smaller than the worst case. Every addition rounds, by up to the eps of "
        "the values' own dtype, and all of them may round the same way.",
        costs=_COVERS,
        edits={_BOUND: "return torch.finfo(values.dtype).eps * size"},
    ),
    Mistake(
        "relative_to_the_largest_term",
        "The tolerance is too small for many terms of one size. What gets rounded is the running "
        "sum, and that grows far beyond the largest term.",
        costs=["covers_any_order"],
        edits={_SIZE: "size = values.abs().max().item()"},
    ),
    Mistake(
        "fixed_tolerance",
        "One number cannot serve every scale: it is too tight for large terms and too loose for "
        "small ones. A rounding error is relative to the number that is rounded.",
        costs=[*_COVERS, "notices_missing_term", "tighter_for_float64"],
        edits={_BOUND: "return 1e-5"},
    ),
    Mistake(
        "absolute_floor",
        "The tolerance does not shrink with the terms, so any bug in a sum of small ones passes. "
        "A constant in the formula has that effect.",
        costs=["notices_missing_term"],
        edits={_BOUND: f"{_BOUND} + 1e-8 * (values.dtype == torch.float32)"},
    ),
    Mistake(
        "float32_for_every_dtype",
        "float64 gets the tolerance of float32, so a result with only half of its digits correct "
        "would pass. torch.finfo knows each dtype's precision.",
        costs=["tighter_for_float64"],
        edits={"torch.finfo(values.dtype)": "torch.finfo(torch.float32)"},
    ),
    Mistake(
        "tolerance_is_a_tensor",
        "The result is a tensor on the device of the values, where a plain number is wanted.",
        costs=["tolerance_on_gpu"],
        edits={_SIZE: "size = values.abs().sum()"},
    ),
    Mistake(
        "numpy_on_the_gpu",
        "numpy cannot read the GPU's memory. Compute with torch, and read one number at the end.",
        costs=["tolerance_on_gpu"],
        edits={_SIZE: "size = float(abs(values.numpy()).sum())"},
    ),
]
