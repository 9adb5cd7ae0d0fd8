"""Stage 2: preference-controlled self-critical RL.

For each input, draw one r and K latents. With each latent decode a sample ỹ_k and a greedy text ȳ_k. Then

    A_k = (1 − r) α [CIDEr(ỹ_k) − CIDEr(ȳ_k)] + r β [SelfCIDEr(Ĝ_k) − SelfCIDEr(Ḡ)]
    L   = − Σ_k A_k log p(ỹ_k | x, z_k) / (sampled tokens in the global batch)

With listed `rewards`, a preference p over them is drawn in r's place, and A_k = Σ_j p_j scale_j A_jk.
`reward_weights` fixes each p_j scale_j instead, as the second paper does.

`mle_weight` adds the references' likelihood, without which a model dodges the copy rule with a wrong word.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, compress, count
from operator import ne
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from ..backbones import Memory
from ..bulk import Generated, decode_texts
from ..configuration_pcmorl import DEFAULT_MEANING_MODEL
from ..data.rows import Row, seeded_subset, with_all_paraphrases
from ..decoding.sampling import greedy_and_sample
from ..decoding.settings import default_limits
from ..decoding.stepper import Decoded
from ..errors import InputError, RewardError, require, require_choice
from ..modeling_pcmorl import PCMORLModel
from ..ngrams.words import is_copy, words
from ..preference import drawn_preference, preference_of
from ..processes import Processes
from ..randomness import RowRandom
from ..rewards.advantages import Rollout
from ..rewards.interface import Groups
from ..rewards.meaning import MeaningReward
from ..rewards.mix import RewardMix, meaning_rewards, paper_rewards
from ..rewards.named import named_rewards
from .arguments import GeneratorArguments
from .generator import GeneratorObjective
from .objective import Sums

_DEFAULT_BETAS = {"cider": 3.0, "meaning": 1.0}
_SCALING_ROWS, _SCALING_BATCH = 64, 16
_ADVANTAGE_SIZE = 0.5  # the root mean square of a listed reward's advantages; about that of α CIDEr


@dataclass
class RLArguments(GeneratorArguments):
    needs_references: ClassVar[bool] = False
    default_learning_rates: ClassVar[tuple[float, float, float]] = (3e-4, 1e-4, 1e-5)

    batch_size: int = 32
    num_train_epochs: float = 1.0
    warmup_steps: int = 20
    weight_decay: float = 0.0
    rewards: list[str] = field(default_factory=list)
    reward_weights: list[float] | None = None
    fidelity: str = "auto"
    alpha: float = 0.5
    beta: float | None = None
    reward_copies: bool = False
    temperature: float = 0.6
    max_references: int = 8
    mle_weight: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model_name_or_path is None:
            raise InputError("--model_name_or_path is required: RL starts from a model trained by training/mle.py")
        self._require_above(0, "temperature", "max_references")
        self._require_not_negative("alpha", "beta", "mle_weight")
        require_choice("fidelity", self.fidelity, ["auto", *_DEFAULT_BETAS])
        self.rewards = [entry.strip() for given in self.rewards for entry in given.split(",") if entry.strip()]
        if (weights := self.reward_weights) is not None:
            rule = f"a number for each of the {len(self.rewards)} listed rewards"
            require(
                len(weights) == len(self.rewards) and bool(np.isfinite(weights).all()), "reward_weights", rule, weights
            )


class RLBatch(NamedTuple):
    inputs: dict[str, Tensor]  # the model's keywords
    preference: Tensor  # (inputs, rewards)
    noise: Tensor  # (inputs, K, z size)
    samples: Decoded  # (inputs × K, T)
    useful: Tensor  # the samples that differ from their greedy texts: the others have no advantage
    rollout: Rollout
    labels: Tensor  # (inputs, T): one reference of each input
    dropped: Tensor  # (inputs,): the references that are scored without their latent


class RLObjective(GeneratorObjective):
    title = "Group generator, tuned by PCMORL"
    description = "preference-controlled self-critical RL"

    def __init__(
        self, model: PCMORLModel, tokenizer: PreTrainedTokenizerBase, rows: Sequence[Row], arguments: RLArguments
    ) -> None:
        super().__init__(model, tokenizer, arguments)
        if arguments.rewards:
            named = named_rewards(arguments.rewards, rows, arguments.reward_copies, model.device)
            model.set_rewards(list(named))
            scales = np.diag(model.config.reward_scales or np.ones(len(named)))
            if arguments.reward_weights:  # the same for every preference; an unlisted Self-CIDEr gets 0
                scales[:] = np.pad(arguments.reward_weights, (0, len(named) - len(arguments.reward_weights)))
            self.rewards = RewardMix(named, scales)
        else:
            self.rewards = _default_rewards(model, rows, arguments)
        self.is_anchored = bool(arguments.mle_weight and rows[0].references)
        if self.learns_both_directions and rows[0].references:
            rows = with_all_paraphrases(rows, arguments.max_references, arguments.seed)
        self.rows = rows
        self.ids = self.encode(rows)
        targets = [row.references[0] if model.config.task == "recipe" else row.source for row in rows]
        self.lengths = np.array(
            [[len(self.ids[row.source]), len(self.ids[like])] for row, like in zip(rows, targets, strict=True)]
        )
        self.texts_per_example = arguments.group_size
        if model.latent.posterior is not None:
            model.latent.posterior.requires_grad_(False)
        if arguments.rewards and not arguments.reward_weights and model.config.reward_scales is None:
            model.config.reward_scales = self._even_scales()
            self.rewards.scales = np.diag(model.config.reward_scales)

    @torch.no_grad()
    def _even_scales(self) -> list[float]:
        """Scales that give every reward's advantages one size, measured on the model that the run starts from."""
        rows, squares, tokens = seeded_subset(self.rows, _SCALING_ROWS, self.arguments.seed), np.zeros(1), 0
        self.eval()
        for start in range(0, len(rows), _SCALING_BATCH):
            part = rows[start : start + _SCALING_BATCH]
            random = RowRandom(((self.arguments.seed, start + at) for at in range(len(part))), self.model.device)
            *_, samples, rollout = self._roll_out(part, random)
            gains, mask = self.rewards.each_advantage(rollout)[0], samples.mask.cpu().numpy().ravel()
            squares, tokens = squares + gains.reshape(len(gains), -1) ** 2 @ mask, tokens + mask.sum()
        for name in (name for name, square in zip(self.rewards.rewards, squares, strict=True) if not square):
            print(f"The reward {name} was the same for every sample, so it may teach nothing", file=sys.stderr)
        return [_ADVANTAGE_SIZE / float(size) if size > 0 else 1.0 for size in np.sqrt(squares / tokens)]

    def _roll_out(
        self, rows: Sequence[Row], random: RowRandom
    ) -> tuple[dict[str, Tensor], Tensor, Tensor, Decoded, Rollout]:
        """The model's keywords, and what was drawn: the preference, the noise and the samples."""
        slots = self.arguments.group_size
        inputs = self.batch_of([self.ids[row.source] for row in rows])
        preference = drawn_preference(random.uniform(len(self.rewards.scales) - 1))
        noise = random.normal(slots, self.model.latent.size)

        memory = self.model.encode(**inputs)
        conditions = self.model.group_conditions(memory, preference, noise)
        limits = default_limits(memory.mask, self.model.config)
        stepper, uniforms = self.model.stepper(memory, conditions, limits), random.uniform(int(limits.max()), slots).mT
        baselines, samples = greedy_and_sample(stepper, uniforms, self.arguments.temperature)

        rollout = Rollout(
            _groups(rows, decode_texts(self.tokenizer, samples.tokens, slots)),
            _groups(rows, decode_texts(self.tokenizer, baselines.tokens, slots)),
            samples.tokens.shape[1],
            lambda: self._token_ends(samples.tokens),
        )
        return inputs, preference, noise, samples, rollout

    def train(self, mode: bool = True) -> "RLObjective":
        """Dropout stays off, so that the gradient is that of the policy that was sampled."""
        super().train(False)
        for module in self.modules():
            if isinstance(module, torch.nn.RNNBase):  # cuDNN gives gradients only in training mode
                module.train(mode)
        return self

    def prepare(self, examples: Sequence[int], random: RowRandom, step: int) -> tuple[RLBatch, Sums]:
        rows = [self.rows[example] for example in examples]
        inputs, preference, noise, samples, rollout = self._roll_out(rows, random)
        sampled, greedy = (chain(*map(zip, own.texts, own.finished)) for own in (rollout.sampled, rollout.greedy))
        # One row always runs, to keep the graph.
        useful = torch.tensor([*compress(count(), map(ne, sampled, greedy))] or [0], device=noise.device)
        totals = {"tokens": samples.lengths.sum().float(), "inputs": noise.new_tensor(len(rows))}
        references = [self.ids[_reference(row, step)] for row in rows]
        labels, totals["reference_tokens"] = self.pad(references), noise.new_tensor(self.count_targets(references))
        dropped = random.uniform() < self.arguments.latent_dropout
        return RLBatch(inputs, preference, noise, samples, useful, rollout, labels, dropped), totals

    def forward(self, batch: RLBatch, totals: Sums) -> tuple[Tensor, Sums]:
        memory = self.model.encode(**batch.inputs)
        conditions = self.model.group_conditions(memory, batch.preference, batch.noise).flatten(0, 1)
        rows, preference = batch.useful, batch.preference.cpu().numpy()
        samples = Decoded(batch.samples.tokens[rows], batch.samples.lengths[rows]).trimmed()
        inputs = rows // self.arguments.group_size
        log_probs = self.model.token_log_probs(
            memory, inputs, conditions[rows], samples.tokens, samples.mask, self.arguments.temperature
        )
        anchor = self.arguments.mle_weight * self._reference_loss(batch, memory, totals) if self.is_anchored else 0
        # Last, so that a GPU works through the passes above while the host scores the texts.
        mixed, raw = self._advantages(batch, preference)
        figures = dict(zip(self.rewards.rewards, raw.sum(0), strict=True)) | _shares(batch.rollout.greedy)
        advantages = log_probs.new_tensor(mixed).flatten(0, 1)[rows, : log_probs.shape[1]]
        loss = anchor - (advantages * log_probs).sum() / totals["tokens"]
        return loss, {name: float(value) / totals["inputs"] for name, value in figures.items()}

    @torch.no_grad()
    def _advantages(self, batch: RLBatch, preference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            return self.rewards.advantages(batch.rollout, preference)
        except RewardError as error:
            self.failure = self.failure or error
            inputs, slots, _ = batch.noise.shape
            return np.full((inputs, slots, 1), np.nan), np.zeros((inputs, len(self.rewards.rewards)))

    def _reference_loss(self, batch: RLBatch, memory: Memory, totals: Sums) -> Tensor:
        """L_rec + L_reg on the references. There is no KL term, as the posterior is frozen."""
        drawn = {"preference": batch.preference, "noise": batch.noise[:, :1], "dropped": batch.dropped}
        output = self.model(**batch.inputs, labels=batch.labels, kl_weight=0.0, memory=memory, **drawn)
        return output.penalty.sum() / totals["inputs"] - output.token_log_probs.sum() / totals["reference_tokens"]

    def validate(self, rows: Sequence[Row], groups: dict[float, Generated], processes: Processes) -> dict[str, float]:
        if self.rows[0].references and not rows[0].references and self.model.config.reward_names[0] != "meaning":
            raise InputError("the rewards may need references, and the validation rows have none")

        def rewards_at(r: float, share: Sequence[int]) -> list[float]:
            texts, finished = groups[r]
            generated = Generated([texts[at] for at in share], [finished[at] for at in share])
            return self.reward_of([rows[at] for at in share], generated, r).tolist()

        every_row = range(len(rows))
        rewards = {f"r={r}/reward": float(np.mean(processes.split(partial(rewards_at, r), every_row))) for r in groups}
        return rewards | {"objective": float(np.mean(list(rewards.values())))}

    def reward_of(self, rows: Sequence[Row], generated: Generated, r: float) -> np.ndarray:
        return self.rewards.value(
            _groups(rows, generated), preference_of(self.model.config, r, None, len(rows)).numpy()
        )

    def _token_ends(self, tokens: Tensor) -> np.ndarray:
        prefixes = [text[: end + 1] for text in tokens.tolist() for end in range(len(text))]
        texts = self.tokenizer.batch_decode(prefixes, skip_special_tokens=True)
        return np.reshape([len(text.strip()) for text in texts], (-1, self.arguments.group_size, tokens.shape[1]))


def _default_rewards(model: PCMORLModel, rows: Sequence[Row], arguments: RLArguments) -> RewardMix:
    """One kind of fidelity against diversity. The model's config records it, so that selection pursues the same."""
    config, fidelity = model.config, arguments.fidelity
    if fidelity == "auto":
        fidelity = "cider" if rows[0].references and config.meaning_model is None else "meaning"
    beta = _DEFAULT_BETAS[fidelity] if arguments.beta is None else arguments.beta
    model.set_rewards([fidelity, config.diversity_reward])
    if fidelity == "meaning":
        require(config.task == "paraphrase", "fidelity", "cider, unless the model paraphrases", fidelity)
        config.meaning_model = config.meaning_model or DEFAULT_MEANING_MODEL
        meaning = MeaningReward(config.meaning_model, model.device)
        return meaning_rewards([row.text for row in rows], meaning, arguments.alpha, beta)
    if not rows[0].references:
        raise InputError("--fidelity cider needs references, and the training rows have none")
    return paper_rewards([row.references for row in rows], arguments.alpha, beta, arguments.reward_copies)


def _reference(row: Row, step: int) -> str:
    return row.references[step % len(row.references)] if row.references else row.text


def _groups(rows: Sequence[Row], generated: Generated) -> Groups:
    return Groups(*generated, [row.text for row in rows], [row.references for row in rows])


def _shares(groups: Groups) -> dict[str, float]:
    """The percentages of copies and of unfinished texts in each group, summed over the inputs."""
    copies = [
        [is_copy(words(text), source) for text in texts]
        for texts, source in zip(groups.texts, map(words, groups.sources), strict=True)
    ]
    flags = {"copy_share": np.array(copies), "unfinished_share": np.logical_not(groups.finished)}
    return {name: 100 * values.mean(axis=1).sum() for name, values in flags.items()}
