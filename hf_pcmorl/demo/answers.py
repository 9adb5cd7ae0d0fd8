"""What a visitor may ask for, and the group that answers it. The page and the JSON endpoint share both."""

from base64 import b64decode
from collections.abc import Mapping, Sequence
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..defaults import DEFAULT_GROUP_SIZE, DEFAULT_R
from ..errors import InputError, require_choice
from ..ngrams.cider import self_cider
from ..ngrams.counts import count_words
from ..paraphrasing import generate_groups
from ..pictures.picture import Picture
from ..pipelines import GroupPipeline

# Lower than the pipeline's own, since every visitor waits for the one before.
MAX_CHARACTERS = 5000
MAX_GROUP_SIZE = 20
MAX_PICTURE_MEGABYTES = 20


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    model: str | None = None
    text: str | None = Field(default=None, max_length=MAX_CHARACTERS)
    picture: str | None = None  # a picture file's bytes in base64, never its name
    r: float = Field(default=DEFAULT_R, ge=0, le=1)
    group_size: int = Field(default=DEFAULT_GROUP_SIZE, ge=1, le=MAX_GROUP_SIZE)
    seed: int | None = None

    @classmethod
    def checked(cls, fields: Any) -> "Question":
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            faults = (f"{' '.join(map(str, one['loc'])) or 'the request'}: {one['msg']}" for one in error.errors())
            raise InputError("; ".join(faults)) from None


class Answer(NamedTuple):
    outputs: list[str]
    self_cider: float | None  # from 0 to 100; None for fewer than two texts


class Models:
    """Answers one question at a time."""

    def __init__(self, pipelines: Mapping[str, GroupPipeline]) -> None:
        self._pipelines, self._lock = pipelines, Lock()
        self.tasks = {name: pipe.model.config.task for name, pipe in pipelines.items()}
        self.default = next(iter(pipelines))

    def warm_up(self) -> None:
        """Fetch, lay out and compile what a first call needs, so that no visitor waits for it or meets its failure."""
        for name, task in self.tasks.items():
            source = Image.new("RGB", (64, 64)) if task == "caption" else "How can I learn to cook?"
            self._group(self._pipelines[name], source, Question(seed=0))

    def answer(self, question: Question) -> Answer:
        name = self.default if question.model is None else question.model
        require_choice("model", name, self.tasks)
        kind, other = ("picture", "text") if self.tasks[name] == "caption" else ("text", "picture")
        if getattr(question, other) is not None:
            raise InputError(f"{name} reads a {kind}, not a {other}")
        if not (given := getattr(question, kind) or "").strip():
            raise InputError(f"give a {kind}")
        return self._group(self._pipelines[name], _decoded(given) if kind == "picture" else given, question)

    def _group(self, pipe: GroupPipeline, source: Any, question: Question) -> Answer:
        options = question.model_dump(include={"r", "group_size", "seed"})
        # Calling the pipeline would look on the disk for a text like "a.png", and so tell a visitor what is there.
        with self._lock:
            [outputs] = generate_groups(pipe.model, pipe.tokenizer, [source], **options).texts
        return Answer(outputs, _diversity(pipe.model, outputs))


def _decoded(picture: str) -> Picture:
    try:
        content = b64decode("".join(picture.split()), validate=True)
    except ValueError:
        raise InputError("picture must be a file's bytes in base64, not a path or URL") from None
    if len(content) > MAX_PICTURE_MEGABYTES * 10**6:
        raise InputError(f"the picture has {len(content):,} bytes; the limit is {MAX_PICTURE_MEGABYTES} MB")
    return Picture("the picture", content)


def _diversity(model: Any, texts: Sequence[str]) -> float | None:
    if len(texts) < 2:
        return None
    return 100 * float(self_cider(model.saved_idf().weigh(count_words(texts)), np.arange(len(texts))[None])[0])
