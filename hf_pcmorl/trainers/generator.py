"""What the generator's two objectives share: their inputs, their validation and their card."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from ..batching import TRAINING_CELLS, cells, pad_right
from ..bulk import Generated, encode_texts
from ..data.rows import Row
from ..inputs import batch_of
from ..metrics.display import by_setting, frontier_table, score_table
from ..metrics.frontier import Sweep
from ..modeling_pcmorl import PCMORLModel
from ..pictures.features import features_of
from ..pictures.picture import Picture
from ..processes import Processes
from .cards import generator_card
from .checkpoints import TrainerState
from .objective import Objective, Validation


class GeneratorObjective(Objective):
    title: ClassVar[str]  # this and the description are for the model card
    description: ClassVar[str]
    model: PCMORLModel

    def validation(self, rows: Sequence[Row], processes: Processes) -> Validation:
        sweep, size = Sweep(self.model, self.tokenizer, rows, processes), self.arguments.group_size
        points = [sweep.at(r, group_size=size, strategy="top1", seed=0) for r in self.arguments.validation_r]
        figures = self.validate(rows, {point.r: point.generated for point in points}, processes)
        report = sweep.report(points)
        scores = {f"r={point.r}/{name}": value for point in points for name, value in point.scores.items()}
        return Validation(figures, report, scores, frontier_table(report["frontier"], report.get("copy_input")))

    def table(self, validations: Mapping[str, dict[str, Any]]) -> str:
        frontiers = {label: by_setting(entry["frontier"]) for label, entry in validations.items()}
        dial = next(iter(frontiers.values()))
        return score_table({f"{r}, {label}": frontier[r] for r in dial for label, frontier in frontiers.items()})

    def card(self, state: TrainerState, repo_id: str | None) -> str:
        return generator_card(self.model, self.title, self.description, state, repo_id)

    @property
    def padded_lengths(self) -> np.ndarray:
        return self.lengths if self.model.config.task == "paraphrase" else self.lengths[:, 1:]

    @property
    def learns_both_directions(self) -> bool:
        return self.arguments.both_directions and self.model.config.task == "paraphrase"

    @abstractmethod
    def validate(self, rows: Sequence[Row], groups: dict[float, Generated], processes: Processes) -> dict[str, float]:
        """Figures on validation rows and their groups by r. The best model has the highest "objective"."""

    @property
    def training_cells(self) -> int:
        """The size of one backward pass. A pretrained backbone keeps many more activations for each token."""
        return cells(TRAINING_CELLS // (16 if self.model.config.backbone == "pretrained" else 1), self.model.device)

    def encode(self, rows: Sequence[Row]) -> dict[Any, Any]:
        """The ids of each text in the rows, and the features of each picture."""
        texts = list(dict.fromkeys(text for row in rows for text in row.texts))
        pictures = [row.source for row in rows if isinstance(row.source, Picture)]
        encoded = encode_texts(self.tokenizer, texts, self.model.config.max_text_tokens, "text")
        return dict(zip([*texts, *pictures], encoded + features_of(self.model, pictures, cached=True), strict=True))

    def batch_of(self, sources: Sequence[Any]) -> dict[str, Tensor]:
        return batch_of(sources, self.model.config, self.model.device)

    def pad(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        return pad_right(sequences, self.model.config.pad_token_id, self.model.device)

    def count_targets(self, sequences: Sequence[Sequence[int]]) -> int:
        """The tokens that are scored. BART's tokenizer opens a text with the start token, which is not."""
        return sum(len(ids) - (ids[0] == self.model.config.bos_token_id) for ids in sequences)
