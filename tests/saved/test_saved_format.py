import json
import shutil

import pytest

from .format_samples import SAMPLES, STEPS, generator_outputs, loss_after_resuming, teacher_outputs

pytestmark = pytest.mark.filterwarnings("ignore::hf_pcmorl.errors.UnfinishedTextWarning")


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """The outputs on the day that the samples were saved. The adapter names its backbone from inside their folder."""
    monkeypatch.chdir(shutil.copytree(SAMPLES, tmp_path / "samples"))
    return json.loads((SAMPLES / "expected.json").read_text())


@pytest.mark.parametrize("name", ["model", "adapter"])
def test_a_saved_generator_writes_what_it_wrote(expected, name):
    found = generator_outputs(name)
    assert found["log_probs"] == pytest.approx(expected[name]["log_probs"], rel=1e-4)
    assert found["texts"] == expected[name]["texts"]


def test_a_saved_teacher_pays_what_it_paid(expected):
    assert teacher_outputs(expected["teacher"]["steps"]) == pytest.approx(expected["teacher"]["rewards"], abs=1e-5)


def test_a_saved_checkpoint_resumes_as_it_did(expected, capsys):
    assert loss_after_resuming() == pytest.approx(expected["loss_after_resuming"], rel=1e-4)
    assert f"Resuming from model/checkpoint-{STEPS}" in capsys.readouterr().out
