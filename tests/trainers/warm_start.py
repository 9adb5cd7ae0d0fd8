"""What the fork server loads, so that no child has to."""

import gc

import pytest  # noqa: F401
import torch

import hf_pcmorl.cli
import hf_pcmorl.trainers.launch

torch.optim.AdamW([torch.zeros(1)])  # it imports torch's compiler
hf_pcmorl.score([["a b", "b"], ["c", "d"]], [["a"], ["b"]], sources=["a", "b"])  # it loads the kernels
gc.freeze()
