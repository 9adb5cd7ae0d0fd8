"""What a job learns before it starts: its input's size and columns, and marks by which to know the input and model."""

import json
from hashlib import file_digest, sha256
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import Pipeline

from ..pictures.picture import Picture, require_files
from .reading import InputFile


class Survey(NamedTuple):
    rows: int
    columns: list[str]
    digest: str


def survey(inputs: InputFile) -> Survey:
    """Reads every row, so that a fault in the file ends the job now and not after hours."""
    rows, columns, digest = 0, dict[str, None](), sha256(digest_of(inputs.path).encode())
    first_picture, has_pictures = list[Picture](), False
    for record, source in inputs:
        rows += 1
        columns |= dict.fromkeys(record.columns)
        digest.update(ascii(record.columns).encode())
        if isinstance(source, Picture) and isinstance(source.content, Path):
            digest.update((picture_digest := digest_of(source.content)).encode())
            first_picture, has_pictures = first_picture or [source], has_pictures or bool(picture_digest)
    if not has_pictures:  # the folder is at fault, not the rows
        require_files(first_picture)
    return Survey(rows, list(columns), digest.hexdigest())


def digest_of(path: Path) -> str:
    """Empty where there is no file to read."""
    try:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError):
        return ""


def model_digest(pipe: Pipeline) -> str:
    """The same wherever the model is kept. Under an adapter, the frozen backbone counts by its name alone."""
    model = pipe.model
    settings = [model.config.to_dict(), model.generation_config.to_dict()]
    settings += [model.image_processor.to_dict()] if model.image_processor else []
    incidental = ("_name_or_path", "_commit_hash", "transformers_version")
    lasting = [{name: value for name, value in one.items() if name not in incidental} for one in settings]
    digest = sha256(json.dumps([lasting, pipe.tokenizer.get_vocab()], sort_keys=True, default=str).encode())
    for tensor in (*(weight for weight in model.parameters() if weight.requires_grad), *model.buffers()):
        digest.update(tensor.detach().cpu().flatten().view(torch.uint8).numpy())
    return digest.hexdigest()
