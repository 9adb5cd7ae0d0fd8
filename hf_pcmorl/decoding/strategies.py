"""The paper's two ways to make a group from K latents."""

import warnings
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from ..randomness import RowRandom
from .beam import beam_search
from .sampling import greedy, sample
from .settings import SearchSettings
from .stepper import Decoded, Stepper

Identity = Callable[[list[int]], Hashable]  # two texts are the same where this gives equal values


def decode_groups(stepper: Stepper, settings: SearchSettings, random: RowRandom, identity: Identity) -> Tensor:
    """Token ids of shape (inputs, group_size, length). A stepper with one slot serves the whole group with it."""
    inputs, slots, _ = stepper.conditions.shape
    if settings.do_sample:
        # Position by position, so that an input's draws do not depend on the batch's longest limit.
        decoded = sample(stepper, random.uniform(int(stepper.limits.max()), slots).mT)
    elif settings.num_beams == 1:
        decoded = greedy(stepper)
    else:
        decoded = beam_search(stepper, settings.num_beams, settings.length_penalty)
    by_rank = Decoded(
        decoded.tokens.view(inputs, slots, settings.num_beams, -1).transpose(1, 2).flatten(1, 2),
        decoded.lengths.view(inputs, slots, settings.num_beams).mT.flatten(1),
    )
    if settings.strategy == "distinct":
        chosen = first_distinct(by_rank, settings.group_size, identity)
    else:
        chosen = (torch.arange(settings.group_size, device=decoded.tokens.device) % slots).expand(inputs, -1)
    return (
        Decoded(by_rank.tokens.take_along_dim(chosen[..., None], 1), by_rank.lengths.gather(1, chosen)).trimmed().tokens
    )


def first_distinct(by_rank: Decoded, group_size: int, identity: Identity) -> Tensor:
    """Strategy 2: indices (inputs, group_size) of the first distinct texts among (inputs, candidates) in rank order."""
    groups, short = [], 0
    for texts, lengths in zip(by_rank.tokens.tolist(), by_rank.lengths.tolist(), strict=True):
        found: dict[Hashable, int] = {}
        for index, (text, length) in enumerate(zip(texts, lengths, strict=True)):
            if length and len(found) < group_size:
                found.setdefault(identity(text[:length]), index)
        short += len(found) < group_size
        groups.append((list(found.values()) * group_size)[:group_size])
    if short:
        warnings.warn(
            f"{short} of {len(groups)} inputs gave fewer than {group_size} distinct texts, so their groups hold "
            "repeats; raise num_beams or r",
            stacklevel=2,
        )
    return torch.tensor(groups, device=by_rank.tokens.device)
