"""Stage 1: maximum likelihood. L = L_rec + KL(q(z | x, y, r) ‖ p(z | r)) + L_reg, with r ~ U(0, 1) for each target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from ..batching import bounded_runs
from ..bulk import Generated
from ..data.rows import Row, pairs
from ..errors import require_choice
from ..modeling_pcmorl import PCMORLModel
from ..processes import Processes
from ..randomness import RowRandom
from .arguments import GeneratorArguments
from .generator import GeneratorObjective
from .objective import Sums

Pair = tuple[Any, list[int]]  # a source's ids or features, and a target's ids


@dataclass
class MLEArguments(GeneratorArguments):
    vocabulary: str = "subword"
    min_word_count: int = 5
    kl_weight: float = 0.1
    kl_start_step: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("vocabulary", self.vocabulary, ["subword", "word"])
        self._require_not_negative("min_word_count", "kl_weight", "kl_start_step")


class MLEObjective(GeneratorObjective):
    title = "Group generator, trained by maximum likelihood"
    description = "maximum likelihood"

    def __init__(
        self, model: PCMORLModel, tokenizer: PreTrainedTokenizerBase, rows: Sequence[Row], arguments: MLEArguments
    ) -> None:
        super().__init__(model, tokenizer, arguments)
        self.pairs = self._encode_pairs(rows, self.learns_both_directions)
        self.lengths = np.array([(len(source), len(target)) for source, target in self.pairs])
        # A decoder that saw r here would learn to undo σ(r), and the dial would do nothing.
        if model.preference is not None:
            model.preference.requires_grad_(False)

    def prepare(self, examples: Sequence[int], random: RowRandom, step: int) -> tuple[dict[str, Any], Sums]:
        chosen = [self.pairs[example] for example in examples]
        kl_weight = self.arguments.kl_weight if step >= self.arguments.kl_start_step else 0.0
        return self._batch(chosen, random, kl_weight), self._totals(chosen)

    def forward(self, batch: dict[str, Any], totals: Sums) -> tuple[Tensor, Sums]:
        output = self.model(**batch)
        reconstruction = -output.token_log_probs.sum() / totals["tokens"]
        terms = {name: values.sum() / totals["texts"] for name, values in output.latent_terms.items()}
        return reconstruction + output.penalty.sum() / totals["texts"], {"reconstruction": reconstruction} | terms

    def validate(self, rows: Sequence[Row], groups: dict[float, Generated], processes: Processes) -> dict[str, float]:
        held = sorted(self._encode_pairs(rows, both_directions=False), key=lambda pair: len(pair[0]))
        totals = self._totals(held)

        def loss_of(run: slice) -> float:
            random = RowRandom(((self.arguments.seed, at) for at in range(run.start, run.stop)), self.model.device)
            return float(self.forward(self._batch(held[run], random, self.arguments.kl_weight), totals)[0])

        runs = bounded_runs([len(source) * len(target) for source, target in held], self.training_cells)
        return {"objective": -sum(processes.split(lambda share: list(map(loss_of, share)), list(runs)))}

    def _encode_pairs(self, rows: Sequence[Row], both_directions: bool) -> list[Pair]:
        ids = self.encode(rows)
        return [(ids[source], ids[target]) for source, target in pairs(rows, both_directions)]

    def _batch(self, chosen: Sequence[Pair], random: RowRandom, kl_weight: float) -> dict[str, Any]:
        return {
            **self.batch_of([source for source, _ in chosen]),
            "labels": self.pad([target for _, target in chosen]),
            "r": random.uniform(),
            "noise": random.normal(1, self.model.latent.size),
            "dropped": random.uniform() < self.arguments.latent_dropout,
            "kl_weight": kl_weight,
        }

    def _totals(self, chosen: Sequence[Pair]) -> Sums:
        counts = {"tokens": self.count_targets([target for _, target in chosen]), "texts": len(chosen)}
        return {name: torch.tensor(float(count), device=self.model.device) for name, count in counts.items()}
