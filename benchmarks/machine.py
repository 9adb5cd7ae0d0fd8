"""What a result was measured on, and where it is kept."""

import json
import os
from importlib.metadata import version
from pathlib import Path

import torch

RESULTS = Path(__file__).parent / "results"


def machine():
    cpu = torch.cpu.get_capabilities()
    return {
        "processor": cpu["cpu_name"],
        "cores": os.cpu_count(),
        "bfloat16_instructions": bool(cpu.get("avx512_bf16")),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
    } | {name: version(name) for name in ("torch", "transformers", "numba")}


def save_result(name, result):
    (RESULTS / f"{name}.json").write_text(
        json.dumps(result | {"machine": machine()}, indent=1) + "\n", encoding="utf-8"
    )
