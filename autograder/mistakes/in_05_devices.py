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
    "A batch takes more than one copy to the GPU for each field, and each copy has a fixed cost. "
    "Check whether each row is copied by itself. Gather the rows in the staging tensors, then "
    "move each whole field.",
)

_SIZE = "size = values.abs().sum().item()"
_BOUND = "return len(values) * torch.finfo(values.dtype).eps * size"
_COVERS = ["covers_any_order", "covers_cancellation"]

MISTAKES = [
    # map_leaves
    Mistake(
        "dict_left_behind",
        "The tensors inside a dict are not reached. Check whether a dict is treated as a leaf. It "
        "is a container too: its values are mapped, and its keys stay.",
        costs=["reaches_every_leaf", "builds_new_containers", *_NESTED],
        edits={"if isinstance(value, dict):": "if False:"},
    ),
    Mistake(
        "list_left_behind",
        "The tensors inside a list are not reached. Check whether a list is treated as a leaf. It "
        "is a container, as a tuple is.",
        costs=["reaches_every_leaf", "builds_new_containers", *_NESTED],
        edits={"isinstance(value, tuple | list)": "isinstance(value, tuple)"},
    ),
    Mistake(
        "only_one_level_deep",
        "A container inside another one is not mapped. Check, for each kind of container, whether "
        "its items are treated as leaves. Mapping an item is the same problem as mapping the "
        "whole.",
        costs=["reaches_every_leaf", *_NESTED],
        edits={
            _ITEMS: "items = [function(item) for item in value]",
            "mapped[key] = map_leaves(function, item)": "mapped[key] = function(item)",
        },
    ),
    Mistake(
        "only_tensors_are_leaves",
        "A leaf that is not a tensor does not reach the function. Give it every leaf, and let it "
        "decide what to do: a state object is such a leaf.",
        costs=["reaches_every_leaf", *_NESTED],
        edits={
            "return function(value)": "return function(value) if torch.is_tensor(value) else value"
        },
    ),
    Mistake(
        "tuples_become_lists",
        "A tuple comes back as a list. Code that is given the state may rely on its type, so "
        "rebuild each container as what it was.",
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
        "An OrderedDict comes back as a plain dict. Rebuild each dict as the type that it was.",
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
        "A second call of cpu() copies again. Check that you keep the first result, and return it "
        "before anything is copied.",
        costs=["host_copy_is_cached"],
        edits={"if self._host_copy is None:": "if True:"},
    ),
    Mistake(
        "host_copy_not_pinned",
        "A tensor of the host copy is in ordinary, pageable memory, which is what Tensor.cpu() "
        "gives. A later upload can run in the background only from pinned memory.",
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
        "cpu() raises an error on a machine without a GPU. Check whether it asks for pinned "
        "memory there, or waits for the GPU: both need the GPU's driver. Find out at each call "
        "whether there is a GPU.",
        costs=["works_without_gpu"],
        edits={_PINNED: "pinned = True"},
    ),
    Mistake(
        "download_read_before_sync",
        "A tensor was read before its values had arrived. A non_blocking download returns early, "
        "and nothing makes the host wait when it reads. Check that you wait after the last "
        "download, and before any read.",
        costs=["download_has_finished"],
        edits={_COPY: "return target.copy_(tensor.detach(), non_blocking=True)"},
    ),
    Mistake(
        "host_copy_keeps_graph",
        "A tensor of the host copy requires grad. Autograd records a copy like any other "
        "operation, so it keeps the graph alive, and with it the GPU memory that the move was "
        "meant to free.",
        costs=["host_copy_has_no_graph"],
        edits={_COPY: "return target.copy_(tensor)"},
    ),
    Mistake(
        "dtype_lost",
        "A tensor that is not float32 comes back changed. Check whether it keeps its dtype: a new "
        "tensor is float32 unless you say otherwise. A uint8 frame then takes four times the "
        "memory, and an action can no longer index.",
        costs=["survives_round_trip"],
        edits={"dtype=tensor.dtype, ": ""},
    ),
    Mistake(
        "agent_state_stays_on_gpu",
        "A tensor in agent_state or next_agent_state stays on the GPU. Check that both fields are "
        "moved, at any depth. A recurrent agent's memory is made of tensors too.",
        costs=["downloads_every_field", "downloads_nested_states"],
        edits={
            _DOWNLOAD: 'host = self._moved(torch.device("cpu"), download)\n'
            "host.agent_state, host.next_agent_state = self.agent_state, self.next_agent_state\n"
            "self._host_copy = host"
        },
    ),
    Mistake(
        "agent_state_stays_on_host",
        "A tensor in agent_state or next_agent_state is not uploaded, so a recurrent network "
        "would meet two devices. Check that both fields are moved, at any depth.",
        costs=["uploads_every_field", "uploads_nested_states"],
        edits={
            _UPLOAD: f"{_UPLOADED}\n"
            "moved.agent_state, moved.next_agent_state = self.agent_state, self.next_agent_state\n"
            "return moved"
        },
    ),
    Mistake(
        "nested_state_left_behind",
        "A tensor inside a field is not uploaded. Check whether you move only the fields that are "
        "themselves tensors. A state may hold its tensors inside tuples, lists, dicts or an "
        "object.",
        costs=["uploads_nested_states"],
        edits={
            _UPLOAD: "items = [getattr(self, field.name) for field in fields(self)]\n"
            "return type(self)(*(x.to(gpu, non_blocking=True) if torch.is_tensor(x) else x "
            "for x in items))"
        },
    ),
    Mistake(
        "upload_blocks",
        "The host waits for the GPU during cuda(). Check for an upload that is not non_blocking, "
        "a synchronize, or a download. You do not need to wait: the GPU works in order, so "
        "whatever uses the tensor there comes after the copy.",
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
        "For some ways of naming a device, to() does not act as cpu() or cuda() does. Check "
        'whether the device is compared with a string: "cuda:0" and torch.device("cuda") mean a '
        "GPU too. Make a torch.device of it, and look at its type.",
        costs=["to_any_device"],
        edits={
            'target.type == "cpu"': 'device == "cpu"',
            'target.type == "cuda"': 'device == "cuda"',
        },
    ),
    Mistake(
        "to_skips_cpu",
        "For the CPU, to() differs from cpu() in its pinning or its cache. Check that it leaves "
        "the move to cpu(), for a string and for a torch.device.",
        costs=["to_any_device"],
        edits={'if target.type == "cpu":': "if False:"},
    ),
    *(
        Mistake(
            "only_two_devices",
            "to() does not bring every tensor to a device that is neither the CPU nor CUDA, such "
            "as a Mac's GPU. Check that this third case moves them there, and returns what was "
            "moved.",
            costs=["to_any_device"],
            edits={_OTHER: f"return self.{method}()"},
        )
        for method in ("cpu", "cuda")
    ),
    Mistake(
        "unpacking_copies",
        "Unpacking does not give every field itself. Check whether it gives copies: "
        "dataclasses.astuple and asdict deep-copy every field, which for tensors on a GPU is slow "
        "and doubles the memory.",
        costs=["unpacks_in_order"],
        edits={_ITER: "return (copy.deepcopy(getattr(self, f.name)) for f in fields(self))"},
    ),
    Mistake(
        "unpacks_the_cache",
        "Unpacking gives an item that is not one of the eight fields. Check whether you give "
        "every attribute: the cache is one too.",
        costs=["unpacks_in_order"],
        edits={_ITER: "return iter(vars(self).values())"},
    ),
    Mistake(
        "getattr_recurses",
        "Duplicating an Experience ends in a RecursionError. Check for a __getattr__ that reads "
        "self.state, or a method that calls itself. pickle and copy first make an empty object, "
        "which has no state yet, and look for methods on it.",
        costs=["can_be_duplicated", "duplicate_has_own_cache"],
        edits={
            _DEF_ITER: "def __getattr__(self, name):\n"
            f"    return getattr(self.state, name)\n\n{_DEF_ITER}"
        },
    ),
    Mistake(
        "cache_is_duplicated",
        "The duplicate's cpu() is not pinned as the original's is. Check whether the duplicate "
        "also gets the cache. Copies of pinned tensors are pageable, so its cache must start "
        "empty.",
        costs=["duplicate_has_own_cache"],
        edits={_STATE: "return dict(vars(self))"},
    ),
    Mistake(
        "duplicating_empties_the_cache",
        "After it is duplicated, the original has lost its cache. Check whether __getstate__ "
        "changes the original: vars(self) is the object's own dict, and no copy.",
        costs=["duplicate_has_own_cache"],
        edits={_STATE: 'vars(self)["_host_copy"] = None\nreturn vars(self)'},
    ),
    Mistake(
        "duplicate_lacks_the_cache",
        "cpu() raises an AttributeError after duplicating. Check whether the duplicate has a "
        "_host_copy at all. It is made without a call of __init__, so it has only the attributes "
        "that __getstate__ gives it.",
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
        "On the CPU, a later upload changes an earlier batch. Check whether the batch is the "
        "staging memory itself: a move to the device that a tensor is on already returns that "
        "very tensor.",
        costs=["earlier_batch_survives"],
        edits={_SEND: _SEND.replace(", copy=True", "")},
    ),
    Mistake(
        "waits_for_a_missing_gpu",
        'With the device "cpu", on a machine without a GPU, your code raises an error. Check '
        "whether it waits for the GPU, uses an event or pins memory there. Each of those needs a "
        "GPU.",
        costs=["earlier_batch_survives"],
        edits={f"if self.uploaded is not None:\n    {_WAIT}": "torch.cuda.synchronize()"},
    ),
    Mistake(
        "batch_cast_to_float",
        "A field of the batch has lost its dtype. Check for a cast to float32. Frames should be "
        "copied as uint8, at a quarter of the bytes, and actions must stay integers.",
        costs=["stacks_rows"],
        edits={_SEND: f"{_SEND}.float()"},
    ),
    # Tolerances
    *(
        Mistake(
            "relative_to_the_sum",
            "The tolerance is too small when terms cancel or are negative. Check whether it "
            "depends on the sum. That can be tiny or negative, but the rounding happened on the "
            "way, when the partial sums were large.",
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
        "The tolerance is too tight for some terms, and too loose for others. Check whether it is "
        "one number for every scale. A rounding error is relative to the number that is rounded.",
        costs=[*_COVERS, "notices_missing_term", "tighter_for_float64"],
        edits={_BOUND: "return 1e-5"},
    ),
    Mistake(
        "absolute_floor",
        "The tolerance is too large for very small terms, so a bug in their sum would pass. Check "
        "for a constant in the formula: the tolerance must shrink with the terms.",
        costs=["notices_missing_term"],
        edits={_BOUND: f"{_BOUND} + 1e-8 * (values.dtype == torch.float32)"},
    ),
    Mistake(
        "float32_for_every_dtype",
        "The tolerance for float64 is too loose, so a result with many wrong digits would pass. "
        "Check whether it uses the precision of float32. torch.finfo knows each dtype's precision.",
        costs=["tighter_for_float64"],
        edits={"torch.finfo(values.dtype)": "torch.finfo(torch.float32)"},
    ),
    Mistake(
        "tolerance_is_a_tensor",
        "The result is not a plain Python number. Check whether it is still a tensor: a sum of a "
        "tensor is one too.",
        costs=["tolerance_on_gpu"],
        edits={_SIZE: "size = values.abs().sum()"},
    ),
    Mistake(
        "numpy_on_the_gpu",
        "Your code raises an error for values on the GPU. Check whether they go to numpy, which "
        "cannot read the GPU's memory. Compute with torch, and read one number at the end.",
        costs=["tolerance_on_gpu"],
        edits={_SIZE: "size = float(abs(values.numpy()).sum())"},
    ),
]
