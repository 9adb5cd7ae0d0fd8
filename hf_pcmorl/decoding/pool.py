"""The search that fills the pool of `strategy="select"`.

Separate beam searches under nearby latents mostly find the same texts. Here each latent writes its greedy text, and
the input's other beams are shared: no two hold the same prefix, so each one ends in a text of its own.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from .stepper import Decoded, Stepper

_BRANCHES = 8  # tokens tried after each prefix
_HASH_FACTOR = 6364136223846793005


def pool_search(stepper: Stepper, beams: int) -> Decoded:
    """Up to K × `beams` texts for each input, in the order that they end: (inputs, K × beams, length).

    A shared beam is ranked by how far it trails the greedy text of its latent. A text that ends gives up its beam.
    """
    inputs, slots, _ = stepper.conditions.shape
    prefixes, state = stepper.start()
    rows = torch.arange(len(prefixes), device=prefixes.device)  # each beam's slot, over all inputs
    totals, hashes = torch.zeros_like(rows, dtype=torch.float), torch.zeros_like(rows)
    # These two have a spare last place, which takes the writes that a mask would leave out: masks make the host wait.
    is_greedy, greedy_totals = torch.ones_like(rows, dtype=torch.bool), totals.new_zeros(len(rows) + 1)
    tokens = stepper.blank(inputs, slots * beams + 1)
    lengths, scores = torch.zeros_like(tokens[..., 0]), totals.new_full(tokens.shape[:2], -torch.inf)

    for length in range(1, tokens.shape[-1] + 1):
        (steps, branches), state = stepper.best_next(prefixes, state, rows, _BRANCHES)
        parents = torch.arange(len(rows), device=rows.device).repeat_interleave(branches.shape[1])
        is_greedy = F.pad(is_greedy[:, None], (0, branches.shape[1] - 1)).flatten()
        rows, totals = rows[parents], (totals[:, None] + steps).flatten()
        hashes = (hashes[parents] + branches.flatten() + 1) * _HASH_FACTOR
        greedy_totals[rows.where(is_greedy, -1)] = totals

        written = (lengths[:, :-1] > 0).sum(1)
        merit = (totals - greedy_totals[rows]).masked_fill(is_greedy, torch.inf)
        kept, is_real = _survivors(merit, rows // slots, hashes, slots * beams - written, inputs * slots * beams)
        prefixes = torch.cat([prefixes[parents[kept]], branches.view(-1, 1)[kept]], dim=1)
        owners = rows[kept] // slots
        ends = is_real & ((prefixes[:, -1] == stepper.eos) | (stepper.limits[owners] <= length))
        places = owners, (written[owners] + _earlier(ends, owners.where(is_real, inputs))).where(ends, -1)
        tokens[(*places, slice(length))], lengths[places], scores[places] = prefixes[:, 1:], length, totals[kept]

        goes_on = is_real & ~ends
        if length % stepper.patience == 0:
            kept, prefixes, goes_on = kept[goes_on], prefixes[goes_on], goes_on[goes_on]
            if len(kept) == 0:
                break
        rows, hashes, state = rows[kept], hashes[kept], state.select(parents[kept])
        totals, is_greedy = totals[kept].where(goes_on, -torch.inf), is_greedy[kept] & goes_on
    return Decoded(tokens[:, :-1], lengths[:, :-1], scores[:, :-1]).trimmed()


def _survivors(merit: Tensor, owners: Tensor, hashes: Tensor, room: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Indices of each input's best candidates, by input, filled up to `most`; and which of them are no filling.

    Of equal prefixes only the best stays, and any greedy one.
    """
    order = merit.argsort(descending=True, stable=True)
    by_prefix, regroup = (hashes + owners)[order].sort(stable=True)
    is_first = torch.empty_like(order, dtype=torch.bool).scatter_(
        0, order[regroup], by_prefix.diff(prepend=~by_prefix[:1]) != 0
    )
    order = order[owners[order].argsort(stable=True)]
    is_fit = (is_first & (merit > -torch.inf) | (merit == torch.inf))[order]
    survives = is_fit & (_earlier(is_fit, owners[order]) < room[owners[order]])
    front = (~survives).argsort(stable=True)[:most]
    return order[front], survives[front]


def _earlier(flags: Tensor, owners: Tensor) -> Tensor:
    """For sorted `owners`, how many of its owner's flags are set before each place."""
    before = flags.cumsum(0) - flags.long()
    return before - before[torch.searchsorted(owners, owners)]
