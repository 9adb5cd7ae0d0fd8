import os
import resource
import shutil
import signal
import sys

import pytest
from accelerate.optimizer import AcceleratedOptimizer
from support import EXAMPLES, mle_flags, teacher_flags

from hf_pcmorl.opening import load_saved
from hf_pcmorl.teachers import TeacherModel
from hf_pcmorl.trainers.launch import train_mle, train_teacher
from hf_pcmorl.trainers.loop import Trainer
from hf_pcmorl.trainers.teacher import TeacherObjective

from .forking import before_call, forked, succeed
from .stages import state, tensor_files


def signalled(train, arguments, place, numbers):
    before_call(*place, lambda: [os.kill(os.getpid(), number) for number in numbers])
    train(arguments)


@pytest.fixture
def quick(recipe_file):
    """The flags of the fastest trainer, for what the three share."""
    return lambda folder, **more: teacher_flags(folder, recipe_file, **{"save_steps": 2} | more)


def test_a_killed_run_resumes_to_the_same_bits(stage, tmp_path):
    whole, broken = (stage.flags(tmp_path / name, save_steps=2, dropout=0.1) for name in ("whole", "broken"))
    stage.train(whole)
    [(status, _)] = forked(signalled, stage.train, broken, (Trainer, "step", 4), [signal.SIGKILL])
    assert status == -signal.SIGKILL
    stage.train(broken)
    assert tensor_files(tmp_path / "broken") == tensor_files(tmp_path / "whole")


def copy_at_every_change(arguments, folder, copies):
    """Train, and copy the folder as a kill would leave it before each change to the file system."""
    seen, is_copying = set(), []

    def copy(event, _):
        if event in ("open", "os.rename", "os.remove", "os.rmdir", "os.mkdir") and not is_copying:
            is_copying.append(True)
            files = {path.relative_to(folder): path.stat().st_size for path in folder.rglob("*")}
            # What lies half-written aside is never read, so one such copy between two renames stands for all.
            key = frozenset(
                (path, size) for path, size in files.items() if len(path.parts) == 1 or path.parts[0][0] != "."
            )
            if files and key not in seen:
                seen.add(key)
                shutil.copytree(folder, copies / str(len(seen)))
            is_copying.clear()

    sys.addaudithook(copy)
    train_teacher(arguments)


def test_a_kill_at_any_point_of_a_save_is_survived(quick, tmp_path):
    options = {"max_steps": 8, "save_steps": 4, "save_total_limit": 1, "learning_rate": 0.05}
    succeed(copy_at_every_change, quick(tmp_path / "whole", **options), tmp_path / "whole", tmp_path / "copies")
    assert state(tmp_path / "whole", 8)["best_step"] > 0
    assert len(copies := list((tmp_path / "copies").iterdir())) > 15
    for copy in copies:
        if (copy / "model.safetensors").exists():
            load_saved(TeacherModel, copy)
        train_teacher(quick(copy, **options))
        assert tensor_files(copy / "checkpoint-8") == tensor_files(tmp_path / "whole" / "checkpoint-8")
        for name in ("model.safetensors", "README.md", "tokenizer.json"):
            assert (copy / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
        assert state(copy, 8)["validations"] == state(tmp_path / "whole", 8)["validations"]
        assert not (copy / ".incomplete").exists()


@pytest.mark.parametrize(
    ("place", "numbers", "saved"),
    [
        ((TeacherObjective, "forward", 4), [signal.SIGINT], 3),
        ((AcceleratedOptimizer, "step", 3), [signal.SIGINT, signal.SIGTERM], 3),
        ((TeacherObjective, "validation", 3), [signal.SIGTERM], 4),
    ],
    ids=["during a step", "during an update", "during the last validation"],
)
def test_a_signal_saves_the_last_finished_step(quick, tmp_path, place, numbers, saved):
    train_teacher(quick(tmp_path / "whole"))
    [(status, printed)] = forked(signalled, train_teacher, quick(tmp_path / "broken"), place, numbers)
    assert status == 128 + numbers[0]
    assert printed.endswith(f"Step {saved} is saved\nStopped. The same command resumes.\n")
    assert state(tmp_path / "broken", saved)["validations"][-1]["step"] == 2
    train_teacher(quick(tmp_path / "broken"))
    assert state(tmp_path / "broken", 4)["validations"] == state(tmp_path / "whole", 4)["validations"]
    assert tensor_files(tmp_path / "broken" / "checkpoint-4") == tensor_files(tmp_path / "whole" / "checkpoint-4")


def test_the_callers_signal_handlers_come_back(quick, tmp_path):
    before = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    train_teacher(quick(tmp_path))
    assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == before


def test_a_second_trainer_on_a_folder_is_refused(quick, tmp_path, monkeypatch):
    second = []
    before_call(Trainer, "step", 2, lambda: second.extend(forked(train_teacher, quick(tmp_path))), monkeypatch.setattr)
    train_teacher(quick(tmp_path))
    assert second == [(2, f"error: another trainer is using {tmp_path}: stop it, or choose another --output_dir\n")]
    assert state(tmp_path, 4)["step"] == 4


def with_small_files(arguments):
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))  # a write past it fails, as on a full disk
    train_teacher(arguments)


def test_a_full_disk_loses_nothing_that_was_saved(quick, tmp_path):
    train_teacher(quick(tmp_path, save_total_limit=1))
    before, longer = tensor_files(tmp_path), quick(tmp_path, save_total_limit=1, max_steps=6)
    [(status, printed)] = forked(with_small_files, longer)
    assert status == 2
    assert printed.splitlines()[-1].startswith(f"error: cannot write to {tmp_path}")
    assert tensor_files(tmp_path) == before
    train_teacher(longer)
    assert state(tmp_path, 6)["step"] == 6


def test_weights_that_overflow_do_not_replace_a_checkpoint(quick, tmp_path, capsys):
    with pytest.raises(SystemExit):
        train_teacher(quick(tmp_path, learning_rate=1e39, save_steps=1, save_total_limit=1))
    assert "the weights are not finite at step 1" in capsys.readouterr().err
    assert [path.name for path in tmp_path.glob("checkpoint-*")] == ["checkpoint-0"]


def test_a_finished_run_is_left_as_it_is(tmp_path, capsys):
    data, folder = tmp_path / "rows.jsonl", tmp_path / "out"
    data.write_text(lines := "".join(EXAMPLES.read_text().splitlines(keepends=True)[:30]))
    train_mle(mle_flags(folder, train_file=data))
    (folder / "README.md").write_text("My own card")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    train_mle(mle_flags(folder, train_file=data))
    assert "has already finished" in capsys.readouterr().out
    for change, cause in [
        ({"seed": 1}, "seed is 0, not 1"),
        ({"dropout": 0.1}, "dropout is None, not 0.1"),
        ({}, "data is"),
    ]:
        data.write_text(lines if change else lines.replace("How", "Why"))
        with pytest.raises(SystemExit):
            train_mle(mle_flags(folder, train_file=data, max_steps=8, **change))
        assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("optimizer.safetensors", lambda content: content[:-9], "remove checkpoint-4 to resume from the one before"),
        ("trainer_state.json", lambda content: content.replace(b'version": 1', b'version": 2'), "upgrade hf-pcmorl"),
    ],
    ids=["cut short", "newer"],
)
def test_a_checkpoint_that_cannot_be_read_is_named(quick, tmp_path, capsys, name, edit, cause):
    train_teacher(quick(tmp_path))
    (path := tmp_path / "checkpoint-4" / name).write_bytes(edit(path.read_bytes()))
    with pytest.raises(SystemExit):
        train_teacher(quick(tmp_path))
    assert cause in capsys.readouterr().err
