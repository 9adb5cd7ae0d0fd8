"""Small models, flags and subprocesses for the tests."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import torch

from hf_pcmorl import PCMORLConfig, PCMORLModel

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples" / "questions.jsonl"
TEXTS = ["Why study law?", "What is the best way to learn to play the piano in Lisbon?", "Is Oslo costly?"]
PAD, BOS, EOS = 0, 1, 2


def random_model(vocab_size, seed=0, **fields):
    """Every weight is random and large, so that no part is silent and no two texts tie."""
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "posterior_size": 8, "latent_size": 4}
    model = PCMORLModel(PCMORLConfig(vocab_size=vocab_size, **sizes | fields))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    return model.eval()


def all_texts(tokens, limit):
    """Every text of up to `limit` tokens: those that end in EOS, and those that the limit stops."""
    ended = [(*text, EOS) for length in range(limit) for text in itertools.product(tokens, repeat=length)]
    return ended + list(itertools.product(tokens, repeat=limit))


def text_log_probs(model, memory, condition, texts):
    """Each text's teacher-forced log-probability under one condition, for the first input."""
    longest = max(map(len, texts))
    targets = torch.tensor([[*text, *[PAD] * (longest - len(text))] for text in texts])
    mask = torch.arange(longest) < torch.tensor([len(text) for text in texts])[:, None]
    inputs = torch.zeros(len(texts), dtype=torch.long)
    return model.token_log_probs(memory, inputs, condition.expand(len(texts), -1), targets, mask).sum(1)


def unpadded(ids):
    return [[token for token in row if token != PAD] for row in ids.tolist()]


def flags(output_dir, **fields):
    usual = {"train_file": EXAMPLES, "max_steps": 4, "batch_size": 8, "warmup_steps": 1, "max_validation_rows": 6}
    fields = usual | {"output_dir": output_dir, "mixed_precision": "no", "validation_r": 0.5} | fields
    return [f"--{name}={value}" for name, value in fields.items() if value is not None]


def mle_flags(output_dir, **fields):
    return flags(output_dir, **{"hidden_size": 16, "posterior_size": 8, "vocab_size": 600} | fields)


def teacher_flags(output_dir, train_file, **fields):
    return flags(output_dir, **{"train_file": train_file, "validation_r": None, "hidden_size": 16} | fields)


def run_python(*arguments, cwd=None, **environment):
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | {name: str(value) for name, value in environment.items()}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=cwd, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr
    return done.stdout
