"""What a result was measured on."""

import os
from importlib.metadata import version
from typing import Any

import torch


def machine() -> dict[str, Any]:
    cpu = torch.cpu.get_capabilities()
    return {
        "processor": cpu["cpu_name"],
        "cores": os.cpu_count(),
        "bfloat16_instructions": bool(cpu.get("avx512_bf16")),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
    } | {name: version(name) for name in ("torch", "transformers", "numba")}
