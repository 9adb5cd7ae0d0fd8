"""The search that fills the pool of `strategy="select"`.

Separate beam searches under nearby latents mostly find the same texts. Here each latent writes its greedy text, and
the input's other beams are shared: no two hold the same prefix, so each one ends in a text of its own.
"""

import torch
from torch import Tensor

from ..batching import ranks_among_equals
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
    is_greedy, greedy_totals = torch.ones_like(rows, dtype=torch.bool), torch.zeros_like(totals)
    tokens = stepper.blank(inputs, slots * beams)
    lengths, scores = torch.zeros_like(tokens[..., 0]), totals.new_full(tokens.shape[:2], -torch.inf)

    for length in range(1, tokens.shape[-1] + 1):
        (steps, branches), state = stepper.best_next(prefixes, state, rows, _BRANCHES)
        parents = torch.arange(len(rows), device=rows.device).repeat_interleave(branches.shape[1])
        is_greedy = torch.cat([is_greedy[:, None], torch.zeros_like(branches[:, 1:], dtype=torch.bool)], 1).flatten()
        rows, totals = rows[parents], (totals[:, None] + steps).flatten()
        hashes = (hashes[parents] + branches.flatten() + 1) * _HASH_FACTOR
        greedy_totals[rows[is_greedy]] = totals[is_greedy]

        written = (lengths > 0).sum(1)
        merit = (totals - greedy_totals[rows]).masked_fill(is_greedy, torch.inf)
        kept = _survivors(merit, rows // slots, hashes, slots * beams - written)
        prefixes = torch.cat([prefixes[parents[kept]], branches.view(-1, 1)[kept]], dim=1)
        owners = rows[kept] // slots
        ends = (prefixes[:, -1] == stepper.eos) | (stepper.limits[owners] <= length)
        places = owners[ends], written[owners[ends]] + ranks_among_equals(owners[ends])
        tokens[(*places, slice(length))], lengths[places], scores[places] = (
            prefixes[ends, 1:],
            length,
            totals[kept[ends]],
        )

        live = kept[~ends]
        if len(live) == 0:
            break
        rows, totals, hashes, is_greedy = rows[live], totals[live], hashes[live], is_greedy[live]
        prefixes, state = prefixes[~ends], state.select(parents[live])
    return Decoded(tokens, lengths, scores).trimmed()


def _survivors(merit: Tensor, owners: Tensor, hashes: Tensor, room: Tensor) -> Tensor:
    """Indices of each input's best candidates, by input. Of equal prefixes only the best stays, and any greedy one."""
    order = merit.argsort(descending=True, stable=True)
    by_prefix, regroup = (hashes + owners)[order].sort(stable=True)
    is_first = torch.empty_like(order, dtype=torch.bool).scatter_(0, regroup, ranks_among_equals(by_prefix) == 0)
    order = order[is_first & (merit[order] > -torch.inf) | (merit[order] == torch.inf)]
    by_input, regroup = owners[order].sort(stable=True)
    return order[regroup][ranks_among_equals(by_input) < room[by_input]]
