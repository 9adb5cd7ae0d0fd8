"""The search that the settings ask for, and the paper's two ways to make a group from its texts."""

import warnings
from collections.abc import Hashable, Sequence

import torch
from torch import Tensor

from ..backbones.pretrained import Pretrained
from ..errors import RepeatedTextWarning
from ..randomness import RowRandom
from .beam import beam_search
from .drafts import drafted_greedy
from .pool import pool_search
from .sampling import diverse_greedy, greedy, sample
from .settings import SearchSettings
from .stepper import Decoded, Stepper

NO_TEXT = -1


def search(stepper: Stepper, settings: SearchSettings, random: RowRandom, sources: list[list[int]]) -> Decoded:
    """Each input's candidates, (inputs, beams × slots, length): every slot's best text, then every second best.

    The pool of "select" has that shape, in no such order.
    """
    if settings.strategy == "select":
        return pool_search(stepper, settings.num_beams)
    inputs, slots, _ = stepper.conditions.shape
    if settings.do_sample:
        # Position by position, so that an input's draws do not depend on the batch's longest limit.
        decoded = sample(stepper, random.uniform(int(stepper.limits.max()), slots).mT)
    elif settings.diversity_penalty:
        decoded = diverse_greedy(stepper, settings.diversity_penalty)
    elif settings.num_beams == 1:
        can_draft = isinstance(stepper.backbone, Pretrained) and stepper.limits.is_cpu and len(settings.processors) == 1
        decoded = drafted_greedy(stepper, sources, settings.min_new_tokens) if can_draft else greedy(stepper)
    else:
        decoded = beam_search(stepper, settings.num_beams, settings.length_penalty, settings.is_exact)

    def by_rank(values: Tensor, *rest: int) -> Tensor:
        return values.view(inputs, slots, settings.num_beams, *rest).transpose(1, 2).flatten(1, 2)

    scores = None if decoded.scores is None else by_rank(decoded.scores)
    return Decoded(by_rank(decoded.tokens, -1), by_rank(decoded.lengths), scores)


def top1(identities: Sequence[Sequence[Hashable]], slots: int, group_size: int) -> list[list[int]]:
    """Strategy 1: each slot's best candidate whose identity is not None. A lone slot serves the whole group."""
    return [
        [
            next((at for at in range(slot % slots, len(row), slots) if row[at] is not None), NO_TEXT)
            for slot in range(group_size)
        ]
        for row in identities
    ]


def first_distinct(identities: Sequence[Sequence[Hashable]], group_size: int) -> list[list[int]]:
    """Strategy 2: the first candidates, in rank order, whose identities differ and are not None."""
    groups, short = [], 0
    for row in identities:
        found: dict[Hashable, int] = {}
        for index, identity in enumerate(row):
            if identity is not None:
                found.setdefault(identity, index)
        short += len(found) < group_size
        groups.append(((list(found.values()) or [NO_TEXT]) * group_size)[:group_size])
    if short:
        warnings.warn(RepeatedTextWarning.counting(short, len(groups), group_size), stacklevel=2)
    return groups


def gather(candidates: Decoded, groups: Sequence[Sequence[int]], eos: int, pad: int) -> Tensor:
    """The (inputs, group_size, length) tokens of the chosen candidates. `NO_TEXT` gives EOS alone."""
    chosen = torch.tensor(groups, device=candidates.tokens.device)
    tokens = candidates.tokens.take_along_dim(chosen.clamp(min=0)[..., None], 1)
    lengths = candidates.lengths.gather(1, chosen.clamp(min=0)).masked_fill(chosen == NO_TEXT, 1)
    empty = torch.full_like(tokens[0, 0], pad).index_fill(0, chosen.new_zeros(1), eos)
    return Decoded(torch.where(chosen[..., None] == NO_TEXT, empty, tokens), lengths).trimmed().tokens
