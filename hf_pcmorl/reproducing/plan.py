"""What a table is made of: models to train, ways to decode them, and lines to print."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..errors import require_choice

Fields = dict[str, Any]  # a trainer's, by their flags' names
FIXED, COPY = "fixed_output", "copy_input"  # systems that need no training


class Decoding(NamedTuple):
    strategy: str
    r: float = 0.0
    num_beams: int | None = None

    def __str__(self) -> str:
        return f"{self.strategy}, r = {self.r:g}"


def top1(r: float = 0.0) -> Decoding:
    """The paper's strategy 1."""
    return Decoding("top1", r, 3)


def distinct(r: float = 0.0) -> Decoding:
    """The paper's strategy 2, which is 5-best beam search for a model with no latent."""
    return Decoding("distinct", r, 5)


GREEDY = Decoding("top1")


@dataclass(frozen=True)
class Model:
    """A row, as `--rows` names it."""

    name: str
    label: str
    stage: str  # mle, rl or teacher
    fields: Fields
    examples: int  # in an epoch of the usual data; this and the next are for estimates of cost
    step_seconds: float
    start: str | None = None
    teacher: str | None = None
    sweep: tuple[Decoding, ...] = ()
    is_ablation: bool = False

    @property
    def steps(self) -> int:
        fields = self.fields
        return fields.get("max_steps") or round(fields["num_train_epochs"] * self.examples / fields["batch_size"])

    @property
    def needs(self) -> list[str]:
        return [name for name in (self.start, self.teacher) if name]


class Line(NamedTuple):
    label: str
    model: str
    decoding: Decoding = top1()


class Section(NamedTuple):
    title: str
    measures: tuple[str, ...]
    lines: list[Line]


@dataclass(frozen=True)
class Table:
    name: str
    size: str
    task: str
    models: dict[str, Model]
    sections: list[Section]
    group_size: int

    def decodings(self, name: str) -> list[Decoding]:
        shown = [line.decoding for section in self.sections for line in section.lines if line.model == name]
        return list(dict.fromkeys([*self.models[name].sweep, *shown]))

    def chosen(self, names: Iterable[str]) -> list[Model]:
        """The named models and those they need, in the table's order. With no names, all but the ablations."""
        wanted = list(names) or [name for name, model in self.models.items() if not model.is_ablation]
        for name in wanted:  # which grows as it is read
            require_choice(f"a row of {self.name}", name, self.models)
            wanted += [other for other in self.models[name].needs if other not in wanted]
        return [model for name, model in self.models.items() if name in wanted]

    def with_fields(self, by_stage: Mapping[str, Fields]) -> "Table":
        models = {
            name: replace(model, fields=model.fields | by_stage.get(model.stage, {}))
            for name, model in self.models.items()
        }
        return replace(self, models=models)
