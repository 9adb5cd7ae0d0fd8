import shutil
from zipfile import ZipFile

from support import EXAMPLES, ROOT, mle_flags, run_python

USE = """
import sys
import hf_pcmorl
from hf_pcmorl.cli import main
from hf_pcmorl.train import main as train

assert hf_pcmorl.__file__.startswith(sys.argv[1]), hf_pcmorl.__file__
train(["mle", "--config", "example_mle", *sys.argv[2:]])
main(["evaluate", "--model", "mine", "--data", "pairs.jsonl", "--limit", "2", "--config", "decoding/nbest_beam"])
main(["reproduce", "quora", "--dry-run"])
main(["generate", "Why study law?", "--model", "mine", "--strategy", "top1", "--json"])
"""


def test_a_wheel_is_whole_and_works_away_from_the_checkout(tmp_path):
    source, site, junk = tmp_path / "source", tmp_path / "site", shutil.ignore_patterns("__pycache__")
    for folder in ("hf_pcmorl", "training/configs"):
        shutil.copytree(ROOT / folder, source / folder, ignore=junk)
    wanted = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "setup.py", "README.md", "hf_pcmorl_command.py"):
        shutil.copy(ROOT / name, source)
    run_python("-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, source)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.replace("training/", "hf_pcmorl/") for name in wanted} <= set(wheel.namelist())
        wheel.extractall(site)
    shutil.rmtree(source)

    shutil.copy(EXAMPLES, tmp_path / "pairs.jsonl")
    flags = mle_flags("mine", train_file="pairs.jsonl", max_output_tokens=8)
    uncompiled = {"NUMBA_DISABLE_JIT": 1}  # a new copy of the package would compile its kernels again
    printed = run_python("-c", USE, site, *flags, cwd=tmp_path, PYTHONPATH=site, HF_HUB_OFFLINE=1, **uncompiled)
    assert printed.splitlines()[-1].startswith('{"source": "Why study law?"')
    assert (tmp_path / "evaluation" / "evaluation.json").exists()
