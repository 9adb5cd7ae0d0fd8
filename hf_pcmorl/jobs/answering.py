"""A group and a status for every row. A fault in a row is that row's status; any other fault ends the job."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from transformers import Pipeline

from ..bulk import encode_sources
from ..defaults import DEFAULT_GROUP_SIZE
from ..errors import EmptyInputError, InputError, LongInputError, RepeatedTextWarning
from ..grouping import refuse_idle_keep
from ..paraphrasing import check_text, generate_groups
from ..pictures.picture import Picture
from ..pictures.vision import open_picture
from ..pipelines import refuse_pictures
from ..text.facts import ANNOTATION
from ..text.stand_ins import occurrences
from .reading import Input, kept_phrases

OK = "ok"
_FAULT_STATUSES = {EmptyInputError: "empty", LongInputError: "too_long"}


class Answer(NamedTuple):
    outputs: list[str]
    status: str
    reason: str = ""
    lacks_kept_phrase: bool = False


class Answerer:
    """`options` are those of `generate_groups`, and `keep_columns` add each row's own phrases to their `keep`."""

    def __init__(self, pipe: Pipeline, options: Mapping[str, Any], keep_columns: Sequence[str]) -> None:
        self._model, self._tokenizer, self._keep_columns = pipe.model, pipe.tokenizer, keep_columns
        self._options: dict[str, Any] = {"strategy": "select", "group_size": DEFAULT_GROUP_SIZE, **options}
        self._keep = list(self._options.pop("keep", []))
        refuse_idle_keep(keep_columns, self._options["strategy"], self._model.config.task)
        generate_groups(self._model, self._tokenizer, [], keep=self._keep, **self._options)  # checks the options

    def __call__(self, inputs: Sequence[Input], seed: int) -> list[Answer]:
        answers: dict[int, Answer] = {}
        phrases: dict[int, list[str]] = {}  # of the rows that the model can take
        for at, (record, source) in enumerate(inputs):
            try:
                own = kept_phrases(record, self._keep_columns)
                self._check(source, self._keep + own)
            except InputError as fault:
                reason = str(fault).removeprefix(f"{record.place}: ").replace("input 1", "the input", 1)
                answers[at] = Answer([], _FAULT_STATUSES.get(type(fault), "invalid"), reason)
            else:
                phrases[at] = own
        keep = [self._keep + own for own in phrases.values()]
        sources = [inputs[at].source for at in phrases]
        options: dict[str, Any] = self._options | {"seed": seed, "progress": True}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RepeatedTextWarning)  # the statuses say it
            generated = generate_groups(
                self._model, self._tokenizer, sources, keep=keep if any(keep) else None, **options
            )
        for at, source, texts, finished in zip(phrases, sources, *generated, strict=True):
            lacks_phrase = not all(occurrences(source, [phrase]) for phrase in phrases[at])
            answers[at] = self._answer(source, texts, finished)._replace(lacks_kept_phrase=lacks_phrase)
        return [answers[at] for at in range(len(inputs))]

    def _check(self, source: Any, keep: Sequence[str]) -> None:
        if isinstance(source, InputError):
            raise source
        if not isinstance(source, Picture):
            refuse_pictures([source])
            check_text(self._model, self._tokenizer, source, self._options["strategy"], keep)
        elif source.has_features:
            np.asarray(encode_sources(self._model, self._tokenizer, [source])[0])  # a file is read only when used
        else:
            open_picture(source)

    def _answer(self, source: Any, texts: list[str], finished: list[bool]) -> Answer:
        outputs = [text for text in texts if text]
        # The paper's strategies check nothing, and a broken annotation would be a wrong label.
        if self._model.config.task == "paraphrase" and (annotations := sorted(ANNOTATION.findall(source))):
            outputs = [text for text in outputs if sorted(ANNOTATION.findall(text)) == annotations]
        count = len(set(outputs) if self._options["strategy"] == "distinct" else outputs)
        return Answer(
            outputs, "short" if count < self._options["group_size"] else OK if all(finished) else "unfinished"
        )
