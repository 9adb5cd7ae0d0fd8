import os
import subprocess
import sys
from pathlib import Path

from hf_pcmorl.backbones import kernels

# The module is run alone, which saves importing the package.
ATTEND = f"""
import sys
sys.path.insert(0, {str(Path(kernels.__file__).parent)!r})
import numpy as np
from kernels import attention_kernel

for size in map(int, sys.argv[1:]):
    queries, bank = np.split(np.random.default_rng(0).normal(size=(4, 24)).astype(np.float32), [8], axis=1)
    places, no_bias = np.arange(4)[None], np.zeros((0, 0, 0), np.float32)
    found = attention_kernel(size)(queries.copy(), bank.copy(), places, np.zeros(4, int), no_bias, 1.0)
    keys, values = bank.reshape(4, 2, -1, size).transpose(1, 0, 2, 3)
    weights = np.exp(np.einsum("qhu,khu->qhk", queries.reshape(4, -1, size), keys))
    expected = np.einsum("qhk,khu->qhu", weights / weights.sum(2, keepdims=True), values)
    np.testing.assert_allclose(found, expected.reshape(4, 8), atol=1e-5)
"""


def test_kernels_that_separate_runs_compiled_work_in_one(tmp_path):
    # A kernel's name also holds the order of its set of fastmath flags, which two runs share only by chance.
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONHASHSEED": "0"}
    for sizes in (["2"], ["2", "4"], ["2", "4"]):  # compile one; load it and compile another; load both
        subprocess.run([sys.executable, "-c", ATTEND, *sizes], env=environment, check=True)
