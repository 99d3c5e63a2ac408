"""Known mistakes in 08_agents."""

from autograder.grading.mistake import Mistake

_RESTORE = "try:\n    yield\nfinally:\n    self.training = was_training"
_OBSERVE = "self.batch_observe([obs], [reward], [done], [reset])"
_CYCLE = "any(self is ancestor for ancestor in ancestors)"
_WRAPPERS = "isinstance(value, nn.DataParallel | nn.parallel.DistributedDataParallel)"
_SORT_OUT = f"""if isinstance(value, AttributeSavingMixin):
    for file, part in value.saved_parts((*ancestors, self)).items():
        parts[name / file] = part
elif {_WRAPPERS}:
    parts[Path(f"{{name}}.pt")] = value.module
elif value is not None:
    parts[Path(f"{{name}}.pt")] = value"""
_WRITE = "write_state(part.state_dict(), writing / file)"
_COMMIT = "writing.rename(complete)\nmove_files(complete, folder)"
_FINISH = "if complete.exists():\n    move_files(complete, folder)"
_READ = 'loads.append((path, part, torch.load(path, map_location="cpu", weights_only=True)))'
_DAMAGED = 'raise ValueError(f"{path} is damaged, or holds more than plain data") from error'
_GPU_STATE = 'if state["cuda"] is not None and torch.cuda.is_available():'
_GATHER = "target_q.gather(1, best_action).squeeze(1)"
_ADD = "self.buffer.add(Transition(self.last_obs, self.last_action, reward, obs, done, reset))"
_DUE = "self.steps % self.update_every == 0 and self.buffer.size >= self.learning_starts"
_REFRESH_DUE = "self.steps % self.target_every == 0"
_REFRESH = "self.target_model.load_state_dict(self.model.state_dict())"
_HAND_OVER = "ours.grad = None if mine.grad is None else mine.grad.to(ours.device)"
_CATCH_UP = "local.load_state_dict(shared.state_dict())"

_WAITING = "waiting if waiting.exists() else Path(dirname, file)"
_KILLS = ["survives_kill", "saves_again_after_kill"]

MISTAKES = [
    # The base classes
    Mistake(
        "training_stays_on",
        "training is still True inside the block, so an evaluation would explore and learn.",
        costs=["switches_training_off"],
        edits={"self.training = False": ""},
    ),
    Mistake(
        "mode_set_on_class",
        "Inside the block, another agent stops training too. Check whether the flag is set on the "
        "class. It belongs to one agent.",
        costs=["switches_training_off"],
        edits={
            "self.training = False": "type(self).training = False",
            "self.training = was_training": "type(self).training = was_training",
        },
    ),
    Mistake(
        "always_back_to_training",
        "Leaving the block switches training on, even if it was off before. An evaluation that "
        "calls another would start to learn halfway. Remember the mode that you found.",
        costs=["restores_earlier_mode"],
        edits={"self.training = was_training": "self.training = True"},
    ),
    Mistake(
        "exception_skips_restore",
        "After an exception in the block, training stays off, so the agent never learns again. An "
        "exception comes out of the yield, and skips the lines after it. Which clause runs in any "
        "case?",
        costs=["restores_after_exception"],
        edits={_RESTORE: "yield\nself.training = was_training"},
    ),
    Mistake(
        "swallows_exception",
        "The block's exception is lost. Restore the mode, but let the caller see the error.",
        costs=["restores_after_exception"],
        edits={_RESTORE: _RESTORE.replace("finally", "except Exception:\n    pass\nfinally")},
    ),
    Mistake(
        "returns_whole_batch",
        "act returns a batch that holds one action. The environment wants the action itself.",
        costs=["act_is_batch_of_one"],
        edits={"self.batch_act([obs])[0]": "self.batch_act([obs])"},
    ),
    Mistake(
        "observation_is_no_batch",
        "The observation is passed on without a batch around it, so each of its numbers counts as "
        "an environment.",
        costs=["act_is_batch_of_one"],
        edits={"self.batch_act([obs])[0]": "self.batch_act(obs)[0]"},
    ),
    Mistake(
        "done_and_reset_swapped",
        "done and reset change places, so a time limit would count as a termination, and a "
        "termination would not.",
        costs=["observe_is_batch_of_one"],
        edits={_OBSERVE: "self.batch_observe([obs], [reward], [reset], [done])"},
    ),
    # A checkpoint's files
    Mistake(
        "nested_files_collide",
        "A nested mixin's files are saved beside its parent's, where two attributes of one name "
        "overwrite each other. Each nested mixin has a subfolder.",
        costs=["nested_mixins"],
        edits={"parts[name / file] = part": "parts[file] = part"},
    ),
    Mistake(
        "second_visit_taken_for_cycle",
        "A mixin that is held in two places gives an error. Check whether it is taken for a "
        "cycle. Only meeting one of your own ancestors is a cycle, so forget a mixin when you "
        "leave it.",
        costs=["nested_mixins"],
        edits={
            "parts = {}": "parts, ancestors = {}, ancestors or []\nancestors.append(self)",
            "value.saved_parts((*ancestors, self))": "value.saved_parts(ancestors)",
        },
    ),
    Mistake(
        "none_is_not_skipped",
        "Saving or loading raises an error when an attribute is None. Check whether that "
        "attribute is asked for its state. An optional part, such as a scheduler, simply has no "
        "file.",
        costs=["skips_none"],
        edits={_SORT_OUT: _SORT_OUT.replace("elif value is not None:", "else:")},
    ),
    Mistake(
        "needs_a_file_to_write",
        "save raises an error when every attribute is None. No file is written then. Check "
        "whether you use a folder that is made only when a file is written.",
        costs=["skips_none"],
        edits={"writing.mkdir(parents=True)": ""},
    ),
    Mistake(
        "none_ends_the_loop",
        "The attributes after a None are left out. Skip that one, and go on with the rest.",
        costs=["skips_none"],
        edits={_SORT_OUT: _SORT_OUT.replace("is not None:", "is None:\n    break\nelse:")},
    ),
    *(
        Mistake(
            "wrapper_is_saved",
            "A parallel wrapper's own state dict is saved, whose keys all start with 'module.'. "
            "That file fits no plain network. There are two kinds of wrapper.",
            costs=["unwraps_parallel"],
            edits={_WRAPPERS: test},
        )
        for test in ("False", "isinstance(value, nn.DataParallel)")
    ),
    Mistake(
        "unwraps_any_module_attribute",
        "An ordinary network that has a layer called module is treated as a wrapper, and its "
        "other layers would be lost. Check that you ask for the type, not for the attribute.",
        costs=["unwraps_parallel"],
        edits={_WRAPPERS: 'hasattr(value, "module")'},
    ),
    Mistake(
        "cycle_not_noticed",
        "In save or in load, a mixin that holds itself is followed without end. Check that each "
        "recursive call gets the ancestors of its mixin, and looks for the mixin among them.",
        costs=["refuses_cycle"],
        edits={_CYCLE: "False"},
    ),
    Mistake(
        "only_parent_remembered",
        "A cycle through several mixins is followed without end. Check that each call gets all of "
        "its ancestors, and not only its parent. A mixin may be any of them.",
        costs=["refuses_cycle"],
        edits={"(*ancestors, self)": "(self,)"},
    ),
    Mistake(
        "no_map_location",
        "A file from a GPU does not load on a machine without one. A file remembers the device of "
        "each tensor, and torch.load tries to go back there. Check that each call of it says "
        "where to put them: load_state_dict then copies them to wherever the part is.",
        costs=["gpu_files_load_on_cpu"],
        edits={'map_location="cpu", ': ""},
    ),
    Mistake(
        "save_moves_network_to_cpu",
        "Saving leaves the network on the CPU. Unlike a tensor's, a module's .cpu() moves it in "
        "place. Choose the device when you load.",
        costs=["parts_keep_their_device"],
        edits={_WRITE: f"if isinstance(part, nn.Module):\n    part.cpu()\n{_WRITE}"},
    ),
    Mistake(
        "deletes_other_files",
        "Saving removes a file that is not its own. Check whether it clears or replaces the "
        "folder. That deletes the logs and notes in it, and for a moment there is no checkpoint "
        "at all.",
        costs=["keeps_other_files", *_KILLS],
        edits={
            _COMMIT: "for old in list(folder.iterdir()):\n"
            "    if old.is_file():\n        old.unlink()\n" + _COMMIT
        },
    ),
    # Safe checkpoints
    Mistake(
        "overwrites_in_place",
        "An interrupted save can spoil the last good checkpoint. Check whether any old file is "
        "overwritten or removed before all the new ones are complete. Write them all somewhere "
        "else first.",
        costs=["survives_exception", *_KILLS],
        edits={
            "writing.mkdir(parents=True)": "folder.mkdir(parents=True, exist_ok=True)",
            _WRITE: "write_state(part.state_dict(), folder / file)",
            _COMMIT: "",
        },
    ),
    *(
        Mistake(
            "files_switch_one_by_one",
            "After a kill, load can give a mixture of the old checkpoint and the new. This "
            "happens if the files are replaced one by one, even if each is replaced safely. One "
            "single step must switch the whole checkpoint, and load must respect that step.",
            costs=_KILLS,
            edits=edits,
        )
        for edits in (
            {_COMMIT: "move_files(writing, folder)"},
            {_WAITING: "Path(dirname, file)"},
        )
    ),
    Mistake(
        "leftovers_block_next_save",
        "After a killed save, the next one fails, or does not load. Check what the killed save "
        "leaves behind. A save must first deal with those files.",
        costs=["saves_again_after_kill"],
        edits={"if writing.exists():\n    shutil.rmtree(writing)": ""},
    ),
    Mistake(
        "discards_complete_save",
        "If a save is killed, and the next one too, the last good checkpoint can be lost. Check "
        "whether a save throws away files that a killed save had completed but not yet moved. "
        "They are part of that checkpoint, so finish moving them first.",
        costs=["saves_again_after_kill"],
        edits={_FINISH: "if complete.exists():\n    shutil.rmtree(complete)"},
    ),
    Mistake(
        "error_does_not_name_file",
        "The error for a bad file does not say which file it is. The errors of torch.load and "
        "verify_checksums do not, so catch every kind of them, and raise one that does.",
        costs=["names_bad_file"],
        edits={_DAMAGED: "raise"},
    ),
    Mistake(
        "missing_file_is_skipped",
        "A missing file raises no error, so training could go on with one part left at its random "
        "start, and nobody would know. Check whether load skips such a file.",
        costs=["names_bad_file"],
        edits={"raise": "continue"},
    ),
    Mistake(
        "checksums_not_verified",
        "A file with a wrong bit loads with no error. torch writes checksums into each file, but "
        "does not compare them when it loads.",
        costs=["notices_flipped_bit"],
        edits={"verify_checksums(path)": ""},
    ),
    Mistake(
        "loads_as_it_reads",
        "A load that fails has already changed an attribute, which leaves an agent that is "
        "neither the old one nor the saved one. Read every file, also those of nested mixins, "
        "before you change anything.",
        costs=["failed_load_changes_nothing"],
        edits={_READ: f"{_READ}\nload_all_or_none([loads.pop()])"},
    ),
    Mistake(
        "runs_pickled_code",
        "The file's code ran. Without weights_only, a checkpoint from someone else can run any "
        "code.",
        costs=["runs_no_pickled_code"],
        edits={"weights_only=True": "weights_only=False"},
    ),
    # Random state
    *(
        Mistake(
            "generator_left_out",
            "One of the global generators is not put back as it was. random, np.random and torch "
            "each have a state of their own, and every part of it counts.",
            costs=["numbers_repeat"],
            edits={line: ""},
        )
        for line in (
            'random.setstate(state["python"])',
            'np.random.set_state(state["numpy"])',
            'torch.set_rng_state(state["torch"])',
        )
    ),
    Mistake(
        "numpy_array_in_state",
        "Loading with weights_only refuses the state, so it holds more than tensors and plain "
        "values. Check for a numpy array or a numpy number: look at what np.random.get_state() "
        "returns.",
        costs=["state_is_plain_data"],
        edits={"np.asarray(keys).tolist()": "keys"},
    ),
    Mistake(
        "gpu_generator_left_out",
        "The GPU's numbers do not repeat after loading. Check that its state is both saved and "
        "restored. It has a generator of its own, which torch.get_rng_state() does not cover.",
        costs=["gpu_numbers_repeat"],
        edits={_GPU_STATE: "if False:"},
    ),
    *(
        Mistake(
            "assumes_same_machine",
            "Saving or loading raises an error when one of the two machines has no GPU. Check "
            "that you save the GPU's state only if there is a GPU, and restore it only if it was "
            "saved and there is one now.",
            costs=["state_moves_between_machines"],
            edits={_GPU_STATE: test},
        )
        for test in ('if state["cuda"] is not None:', "if torch.cuda.is_available():")
    ),
    # DQN
    Mistake(
        "target_network_chooses",
        "This is the target network's own maximum, as in plain DQN, so the error that makes an "
        "action look best also goes into its value. Let the online network choose.",
        costs=["online_chooses_target_values"],
        edits={"online_q.argmax": "target_q.argmax"},
    ),
    *(
        Mistake(
            "takes_the_worst_action",
            "The action is the one with the smallest value. The target needs the action that the "
            "online network thinks is best.",
            costs=["online_chooses_target_values"],
            edits={"online_q.argmax": f"{network}.argmin"},
        )
        for network in ("online_q", "target_q")
    ),
    Mistake(
        "networks_swapped",
        "The target network chooses and the online network evaluates. The online network must "
        "choose, and the value must come from the target network.",
        costs=["online_chooses_target_values"],
        edits={"online_q.argmax": "target_q.argmax", "target_q.gather": "online_q.gather"},
    ),
    Mistake(
        "values_in_a_column",
        "The result is [B, 1]. Added to [B] rewards, that would broadcast to [B, B].",
        costs=["online_chooses_target_values"],
        edits={_GATHER: "target_q.gather(1, best_action)"},
    ),
    Mistake(
        "values_leave_the_gpu",
        "The result is on the CPU, though its inputs are on the GPU.",
        costs=["double_q_on_gpu"],
        edits={_GATHER: f"{_GATHER}.cpu()"},
    ),
    Mistake(
        "new_observation_as_state",
        "The row starts from the observation that the action led to. observe is called after the "
        "step, so the state is the one that act remembered.",
        costs=["stores_transition"],
        edits={_ADD: _ADD.replace("self.last_obs", "obs")},
    ),
    Mistake(
        "reset_treated_as_terminal",
        "A reset marks the step as done, which tells the network that there was no future. The "
        "episode was only cut short.",
        costs=["reset_is_truncation"],
        edits={_ADD: _ADD.replace("done", "done or reset")},
    ),
    Mistake(
        "reset_not_passed_on",
        "The buffer is not told of the reset, so an n-step row would continue into the next "
        "episode.",
        costs=["reset_is_truncation"],
        edits={_ADD: _ADD.replace(", reset", "")},
    ),
    Mistake(
        "learns_while_evaluating",
        "observe stores and learns although training is False, so measuring the agent changes it.",
        costs=["evaluation_changes_nothing"],
        edits={f"if not self.training:\n    return\n{_ADD}": _ADD},
    ),
    Mistake(
        "counts_steps_for_rows",
        "Learning starts before the buffer holds learning_starts rows. Check whether you count "
        "steps: an n-step buffer holds fewer rows than it was given steps.",
        costs=["updates_on_schedule"],
        edits={"self.buffer.size >= self.learning_starts": "self.steps >= self.learning_starts"},
    ),
    Mistake(
        "learning_starts_late",
        "The first update comes too late. Check the comparison with learning_starts: exactly that "
        "many rows are enough.",
        costs=["updates_on_schedule"],
        edits={_DUE: _DUE.replace(">=", ">")},
    ),
    Mistake(
        "target_is_the_model",
        "After the first refresh, the target network equals the model at every step. Check "
        "whether it is the model itself, because assignment copies no weights. Also check that it "
        "is refreshed only every target_every steps.",
        costs=["refreshes_target"],
        edits={_REFRESH: "self.target_model = self.model"},
    ),
    Mistake(
        "refresh_waits_for_update",
        "The target network misses a refresh on a step that has no update. Check whether the "
        "refresh depends on the update. The two schedules are independent.",
        costs=["refreshes_target"],
        edits={_REFRESH_DUE: f"{_DUE} and {_REFRESH_DUE}"},
    ),
    # Hogwild
    Mistake(
        "gradients_stay_local",
        "The shared parameters do not move. If you call both backward and step, the gap is between "
        "them: backward fills the local network's gradients, and step reads the shared one's.",
        costs=["steps_shared_network"],
        edits={_HAND_OVER: "pass"},
    ),
    Mistake(
        "overwrites_others_work",
        "The local weights are written over the shared ones, which undoes what other processes "
        "have learned since. Only the gradient goes from local to shared.",
        costs=["steps_shared_network"],
        edits={
            "local.zero_grad()": "shared.load_state_dict(local.state_dict())\nlocal.zero_grad()"
        },
    ),
    Mistake(
        "local_never_catches_up",
        "After the call, the local network lacks the shared one's newest weights, so this process "
        "plays an old policy.",
        costs=["local_catches_up"],
        edits={_CATCH_UP: ""},
    ),
    Mistake(
        "local_aliases_shared",
        "The local network now uses the shared memory itself, so other processes would change it "
        "between its forward and its backward pass. Copy the values.",
        costs=["local_catches_up"],
        edits={
            _CATCH_UP: "for mine, ours in zip(local.parameters(), shared.parameters()):\n"
            "    mine.data = ours.data.to(mine.device)"
        },
    ),
    Mistake(
        "local_gradients_pile_up",
        "A gradient from an earlier call changes the step. Check both networks. backward adds to "
        "the local gradients, which the optimizer's zero_grad does not clear. A shared gradient "
        "stays until it is cleared or replaced.",
        costs=["gradients_are_fresh"],
        edits={"local.zero_grad()": "optimizer.zero_grad()"},
    ),
    Mistake(
        "gradient_on_wrong_device",
        "Your code raises an error when the local network is on the GPU and the shared one on the "
        "CPU. Check each tensor that goes from one to the other. A gradient has to move to its "
        "new parameter's device first.",
        costs=["local_network_on_gpu"],
        edits={"mine.grad.to(ours.device)": "mine.grad"},
    ),
    Mistake(
        "ratio_is_always_one",
        "The clip has no effect. Check that the ratio compares the present model with the policy "
        "that acted, whose log-probabilities the rollout holds. Otherwise it is always 1.",
        costs=["ratio_is_to_the_old_policy"],
        edits={
            "new_log_prob = now.log_prob(action.flatten())": (
                "new_log_prob = now.log_prob(action.flatten())\n"
                "old_log_prob = new_log_prob.detach()"
            )
        },
    ),
    Mistake(
        "critic_learns_advantages",
        "The critic learns the advantages. A value must predict its row's return.",
        costs=["critic_learns_returns"],
        edits={
            "critic_loss = 0.5 * (value - returns).square().mean()": (
                "critic_loss = 0.5 * (value - gain).square().mean()"
            )
        },
    ),
    Mistake(
        "advantages_not_normalized",
        "The update changes when all advantages are scaled or shifted. Check that the loss uses "
        "fully normalized ones: subtract their mean, and divide the result by their standard "
        "deviation.",
        costs=["normalizes_advantages"],
        edits={"gain = (gain - gain.mean()) / (gain.std(correction=0) + 1e-8)": ""},
    ),
    Mistake(
        "entropy_is_punished",
        "The entropy is added to the loss, so the policy stops exploring sooner. The optimizer "
        "makes the loss smaller.",
        costs=["entropy_bonus"],
        edits={"now.entropy()": "(-now.entropy())"},
    ),
    Mistake(
        "one_epoch_only",
        "The rollout is used only once. The clipped loss allows several passes, and self.epochs "
        "says how many.",
        costs=["step_for_each_minibatch"],
        edits={"range(self.epochs)": "range(1)"},
    ),
]
