import gc
import re
from dataclasses import fields

import datasets
import pytest
import torch
from safetensors.torch import load_file
from support import EXAMPLES, ROOT, flags, mle_flags
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import hf_pcmorl
from hf_pcmorl.trainers.launch import train_mle, train_rl
from hf_pcmorl.trainers.loop import Trainer
from hf_pcmorl.trainers.mle import MLEArguments
from hf_pcmorl.trainers.muon import Muon
from hf_pcmorl.trainers.parsing import model_flags, parse_arguments
from hf_pcmorl.trainers.rl import RLArguments
from hf_pcmorl.trainers.teacher import TeacherArguments

from .forking import succeed
from .stages import state, weights

CONFIGS = ROOT / "training" / "configs"


def test_mle_learns(trained):
    first, last = state(trained, 200)["validations"]
    assert first["step"] == 0
    assert last["frontier"][0]["cider"] > first["frontier"][0]["cider"] + 20


def test_rl_raises_the_reward_that_it_is_given(trained, tmp_path):
    diversity_alone = {"alpha": 0, "mle_weight": 0, "learning_rate": 2e-3, "batch_size": 32}
    train_rl(flags(tmp_path, model_name_or_path=trained, max_steps=30, max_validation_rows=38, **diversity_alone))
    first, last = state(tmp_path, 30)["validations"]
    assert last["frontier"][0]["self_cider"] > first["frontier"][0]["self_cider"] + 5


def test_rl_keeps_no_tensor_from_one_step_to_the_next(tmp_path, monkeypatch):
    alive, step = {}, Trainer.step

    def counted_step(trainer):
        if trainer.state.step in (4, 12):  # just after a log, which lets go of the steps' figures
            gc.collect()
            alive[trainer.state.step] = sum(issubclass(type(one), torch.Tensor) for one in gc.get_objects())
        return step(trainer)

    train_mle(mle_flags(tmp_path / "mle", max_steps=1, max_output_tokens=6))
    monkeypatch.setattr(Trainer, "step", counted_step)
    train_rl(flags(tmp_path / "rl", model_name_or_path=tmp_path / "mle", max_steps=13, logging_steps=2, save_steps=3))
    assert alive[12] == alive[4] > 0


def test_a_diverging_run_stops_and_keeps_its_model(trained, tmp_path, capsys):
    with pytest.raises(SystemExit):
        train_mle(flags(tmp_path, model_name_or_path=trained, learning_rate=100))
    assert "not finite" in capsys.readouterr().err
    torch.testing.assert_close(load_file(tmp_path / "model.safetensors"), weights(trained, 200), rtol=0, atol=0)


def test_the_folder_keeps_the_best_model_and_the_latest_checkpoints(trained, tmp_path):
    train_mle(flags(tmp_path, model_name_or_path=trained, learning_rate=0.05, save_steps=1))
    assert sorted(path.name for path in tmp_path.glob("checkpoint-*")) == ["checkpoint-3", "checkpoint-4"]
    assert state(tmp_path, 4)["best_step"] == 0
    torch.testing.assert_close(load_file(tmp_path / "model.safetensors"), weights(trained, 200), rtol=0, atol=0)


def test_a_run_ends_with_its_first_and_its_best_validation(stage, tmp_path, capsys):
    stage.train(stage.flags(tmp_path, max_steps=6, save_steps=2, learning_rate=0.01))
    header, _, *lines = capsys.readouterr().out.splitlines()[-4:]
    names, *rows = ([cell.strip() for cell in line.split("|")] for line in (header, *lines))
    saved = state(tmp_path, 6)["validations"]
    expected = saved[0], max(saved, key=lambda entry: entry["objective"])
    for row, label, entry in zip(rows, ("before", "after"), expected, strict=True):
        is_teacher = "frontier" not in entry
        shown = float(row[names.index("true order wins %" if is_teacher else "Self-CIDEr")])
        assert shown == pytest.approx(
            entry["objective"] if is_teacher else entry["frontier"][0]["self_cider"], abs=0.05
        )
        assert row[1].endswith(label)


@pytest.mark.parametrize("stage", ["mle", "rl"], indirect=True)
def test_bfloat16_and_a_tracker(stage, tmp_path):
    options = {"mixed_precision": "bf16", "report_to": "tensorboard", "max_steps": 2, "max_validation_rows": 2}
    succeed(stage.train, stage.flags(tmp_path, **options))  # Accelerate keeps one precision for a process's life
    events = EventAccumulator(str(tmp_path / "logs")).Reload()
    assert [event.step for event in events.Scalars("validation/r=0.5/cider")] == [0, 2]
    assert events.Scalars("train/loss")[0].value == pytest.approx(state(tmp_path, 2)["logs"][0]["loss"])


def test_the_paper_configs_train_on_twenty_rows(tmp_path):
    (tmp_path / "rows.jsonl").write_text("".join(EXAMPLES.read_text().splitlines(keepends=True)[:20]))
    small = {"train_file": tmp_path / "rows.jsonl", "max_steps": 2}
    train_mle(mle_flags(tmp_path / "mle", config=CONFIGS / "paper_mle.yaml", latent_size=4, **small))
    train_rl(
        flags(tmp_path / "rl", config=CONFIGS / "paper_quora_rl.yaml", model_name_or_path=tmp_path / "mle", **small)
    )
    assert state(tmp_path / "rl", 2)["logs"][0]["loss"] != 0
    assert hf_pcmorl.pipeline(tmp_path / "rl").model.generation_config.num_beams == 3


def test_a_data_set_with_the_hubs_columns_and_a_label(tmp_path, rows):
    pairs = [{"anchor": row.source, "positive": row.references[0], "fit": at < 30} for at, row in enumerate(rows[:40])]
    datasets.Dataset.from_list(pairs).to_parquet(tmp_path / "set" / "train.parquet")
    arguments = mle_flags(tmp_path / "out", train_file=None, dataset_name=tmp_path / "set", label_column="fit")
    succeed(train_mle, arguments)
    assert state(tmp_path / "out", 4)["settings"]["training data"].startswith("27 rows")


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*_[mr]l*.yaml")), ids=lambda path: path.stem)
def test_every_config_parses_and_only_the_papers_pay_for_copies(path):
    is_rl = path.stem.endswith("_rl")
    arguments, model_fields = parse_arguments(
        RLArguments if is_rl else MLEArguments, flags("-", config=path, model_name_or_path="-")
    )
    pretrained = {"backbone": "pretrained", "backbone_config": {}} if "backbone_name_or_path" in model_fields else {}
    hf_pcmorl.PCMORLConfig(**model_fields, **pretrained)
    assert arguments.max_steps == 4  # flags win
    assert not is_rl or arguments.reward_copies == path.stem.startswith("paper")


def test_a_bare_flag_means_true():
    arguments, model_fields = parse_arguments(MLEArguments, ["--condition_on_edit", "--push_to_hub", *flags("-")])
    assert (model_fields, arguments.push_to_hub) == ({"condition_on_edit": True}, True)


@pytest.mark.parametrize("kind", [MLEArguments, RLArguments, TeacherArguments])
def test_the_manual_describes_every_field(kind):
    manual = "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("training.md", "rewards.md"))
    names = {field.name for field in (*fields(kind), *fields(model_flags(kind.config_class)))}
    assert names - set(re.findall(r"`(\w+)`", manual)) == set()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"config": "typo.yaml"}, "did you mean 'learning_rate'"),
        ({"config": "absent.yaml"}, "no such config file"),
        ({"hiden_size": 8}, "did you mean '--hidden_size'"),
        ({"train_file": "absent.csv"}, "no such file: absent.csv"),
        ({"source_column": "left"}, "looked for left"),
        ({"learning_rate": "nan"}, "learning_rate must be above 0"),
        ({"group_size": 0}, "group_size"),
        ({"model_revision": "v1"}, "needs --model_name_or_path"),
        ({"max_text_tokens": 5}, "the limit is 5"),
        ({"output_dir": "project"}, "holds a README.md"),
    ],
    ids=str,
)
def test_bad_input_gets_one_line(tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "typo.yaml").write_text("learnig_rate: 1")
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "README.md").write_text("Mine")
    with pytest.raises(SystemExit, match="2"):
        train_mle(mle_flags(**{"output_dir": "out"} | options))
    error = capsys.readouterr().err
    assert cause in error
    assert error.count("\n") == 1


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_matches_torchs(shape):
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(shape)) for _ in range(2))
    optimizers = (
        Muon([ours], 0.1, 0.1, torch.float32),
        torch.optim.Muon([theirs], 0.1, 0.1, adjust_lr_fn="match_rms_adamw"),
    )
    for gradient in torch.randn(3, *shape):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, rtol=0, atol=3e-3)  # torch iterates in bfloat16
