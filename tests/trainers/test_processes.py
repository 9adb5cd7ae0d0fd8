import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support import EXAMPLES, ROOT, flags, mle_flags, teacher_flags

from hf_pcmorl import PCMORLModel
from hf_pcmorl.cli import main
from hf_pcmorl.pictures import features
from hf_pcmorl.trainers.launch import train_mle, train_rl, train_teacher
from hf_pcmorl.trainers.loop import Trainer

from .forking import before_call, forked, free_port, succeed
from .stages import moments, state, tensor_files

# Odd sizes, so that the shares differ. After one step of Adam, its first moment is a tenth of the gradient.
UNEVEN = {"batch_size": 7, "max_validation_rows": 5, "optim": "adamw", "max_grad_norm": 1e9, "dropout": 0}
UNEVEN["logging_steps"] = 1
# Slurm's two commands, for two nodes that are both this machine.
SLURM = {
    "scontrol": "echo 127.0.0.1; echo 127.0.0.1",
    "srun": 'while [[ $1 == --* ]]; do shift; done; SLURM_NODEID=1 "$@" & SLURM_NODEID=0 "$@" && wait $!',
}


def numbers(value):
    """Every number in nested figures."""
    if isinstance(value, dict | list):
        return [one for part in (value.values() if isinstance(value, dict) else value) for one in numbers(part)]
    return [] if value is None else [value]


def assert_same_run(found, expected, step):
    torch.testing.assert_close(moments(found, step), moments(expected, step), rtol=1e-3, atol=2e-6)
    for name in ("validations", "logs"):
        assert numbers(state(found, step)[name]) == pytest.approx(numbers(state(expected, step)[name]), 1e-3, 1e-5)


def test_two_processes_train_and_validate_as_one_and_resume_its_checkpoints(stage, tmp_path):
    options = UNEVEN | {"save_steps": 1, "lr_scheduler_type": "constant", "learning_rate": 1e-5}
    stage.train(stage.flags(tmp_path / "one", max_steps=3, **options))
    stage.train(stage.flags(tmp_path / "mixed", max_steps=1, **options))
    two = stage.flags(tmp_path / "mixed", max_steps=2, gradient_accumulation_steps=2, **options)
    first, second = succeed(stage.train, two, count=2)
    assert "Resuming" in first and "Resuming" not in second
    stage.train(stage.flags(tmp_path / "mixed", max_steps=3, **options))
    assert_same_run(tmp_path / "mixed", tmp_path / "one", 3)


def test_two_nodes_under_the_slurm_script_train_as_one_process(trained, child_environment, tmp_path):
    for name, body in SLURM.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    job = {"JOB_NODELIST": "here", "JOB_NUM_NODES": "2", "GPUS_ON_NODE": "1", "CPUS_PER_TASK": "1"}
    environment = os.environ | child_environment | {f"SLURM_{name}": value for name, value in job.items()}
    environment["PATH"] = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment["MASTER_PORT"] = str(free_port())
    one, two = (flags(tmp_path / name, model_name_or_path=trained, max_steps=1, **UNEVEN) for name in ("one", "two"))
    command = ["training/launch/slurm.sh", "training/rl.py", *two]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("The best model") == 1
    train_rl(one)
    assert_same_run(tmp_path / "two", tmp_path / "one", 1)


def recording_draws(arguments, folder):
    real, drawn = PCMORLModel.group_conditions, {"trained": set(), "validated": 0}

    def record(model, memory, preference, noise):
        if torch.is_grad_enabled():
            drawn["trained"] |= {*preference[:, 1].tolist(), *noise[:, :, 0].flatten().tolist()}
        elif (preference[:, 1] == 0.5).all():
            drawn["validated"] += len(preference)
        return real(model, memory, preference, noise)

    PCMORLModel.group_conditions = record
    train_rl(arguments)
    (folder / os.environ["RANK"]).write_text(json.dumps(drawn, default=list))


def test_every_row_has_its_own_r_and_z_and_is_validated_once(trained, tmp_path):
    arguments = flags(tmp_path / "out", model_name_or_path=trained, max_steps=2, max_validation_rows=5)
    succeed(recording_draws, arguments, tmp_path, count=2)
    first, second = (json.loads((tmp_path / rank).read_text()) for rank in "01")
    assert len({*first["trained"], *second["trained"]}) == len(first["trained"]) * 2 == 2 * 8 * (1 + 5)
    rows = state(tmp_path / "out", 2)["validations"][0]["inputs"]
    assert (first["validated"], second["validated"]) == (2 * ((rows + 1) // 2), 2 * (rows // 2))


def with_a_signal_for_the_second(arguments):
    if os.environ["RANK"] == "1":
        before_call(Trainer, "accumulate_gradients", 3, lambda: os.kill(os.getpid(), signal.SIGTERM))
    train_teacher(arguments)


def test_a_signal_to_one_process_stops_all_and_they_resume_to_the_same_bits(recipe_file, tmp_path):
    """Three, since the order of a sum of two cannot change it."""
    whole, broken = (teacher_flags(tmp_path / name, recipe_file, max_steps=5) for name in ("whole", "broken"))
    assert [status for status, _ in forked(with_a_signal_for_the_second, broken, count=3)] == [143] * 3
    assert state(tmp_path / "broken", 3)["step"] == 3
    for arguments in (whole, broken):
        succeed(train_teacher, arguments, count=3)
    assert tensor_files(tmp_path / "broken" / "checkpoint-5") == tensor_files(tmp_path / "whole" / "checkpoint-5")


FRAGILE = """
import os, sys

def fragile(outputs):
    if os.environ["RANK"] == "1" and sys.modules["trainers.test_processes"].STEPS == [0, 1]:
        raise KeyError("gone")
    return list(map(len, outputs))
"""
STEPS = []


def counting_steps(arguments):
    real = Trainer.step
    Trainer.step = lambda trainer: STEPS.append(trainer.state.step) or real(trainer)
    train_rl(arguments)


def test_a_reward_that_fails_in_one_process_is_named_by_all_after_a_save(trained, tmp_path):
    (tmp_path / "own.py").write_text(FRAGILE)
    arguments = flags(tmp_path / "out", model_name_or_path=trained, rewards=f"{tmp_path}/own.py:fragile", group_size=2)
    for status, printed in forked(counting_steps, arguments, count=2):
        assert status == 2
        assert "the reward fragile failed: 'gone'" in printed
        assert "(in process 1). Step 1 is saved" in printed
    PCMORLModel.from_pretrained(tmp_path / "out" / "checkpoint-1")


def with_own_flags(arguments):
    train_teacher([*arguments, f"--seed={os.environ['RANK']}"])


def test_machines_that_disagree_are_refused(recipe_file, tmp_path):
    for status, printed in forked(with_own_flags, teacher_flags(tmp_path, recipe_file), count=2):
        assert status == 2
        assert "process 1 has a run whose seed is 1, not 0" in printed


def counting_pictures(arguments):
    real, written = features.write_features, []
    features.write_features = lambda *given: written.append(None) or real(*given)
    train_mle(arguments)
    print(f"Encoded {len(written)} pictures")


def test_processes_share_the_encoding_of_pictures(pictures, vision_model, tmp_path):
    arguments = mle_flags(tmp_path, train_file=pictures, vision_model=vision_model, vision_grid=2, max_steps=1)
    for printed in succeed(counting_pictures, arguments, count=2):
        assert f"Encoded {len(list(pictures.glob('*.png'))) // 2} pictures" in printed


def test_two_processes_evaluate_as_one(trained, tmp_path, pcmorl):
    options = [
        "evaluate",
        f"--model={trained}",
        f"--data={EXAMPLES}",
        "--limit=3",
        "--group-size=2",
        "--r=0.2,0.8",
        "--json",
    ]
    expected = pcmorl(*options, "--output-dir=one")
    first, second = succeed(main, [*options, f"--output-dir={tmp_path / 'two'}"], count=2)
    assert expected in first
    assert "frontier" not in second
    assert (tmp_path / "two" / "outputs.jsonl").read_text() == (tmp_path / "one" / "outputs.jsonl").read_text()
