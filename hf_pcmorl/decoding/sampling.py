"""Greedy search and sampling: one loop, with several ways to choose a token."""

from collections.abc import Callable

import torch
from torch import Tensor

from .stepper import Decoded, Stepper


def greedy(stepper: Stepper) -> Decoded:
    """The likeliest token at every step. Texts have shape (inputs × K, length)."""
    return _write(stepper, lambda scores, rows, position: scores.max(-1).indices)


def diverse_greedy(stepper: Stepper, penalty: float) -> Decoded:
    """Diverse beam search (Vijayakumar et al. 2018) with each slot a group of one beam.

    A token loses `penalty` for each earlier slot of its input that took it at this step.
    """
    inputs, slots, _ = stepper.conditions.shape

    def choose(scores: Tensor, rows: Tensor, position: int) -> Tensor:
        taken, chosen = scores.new_zeros(inputs, scores.shape[1]), torch.empty_like(rows)
        for slot in range(slots):
            own = (rows % slots == slot).nonzero()[:, 0]
            chosen[own] = (scores[own] - penalty * taken[rows[own] // slots]).argmax(-1)
            taken[rows[own] // slots, chosen[own]] += 1
        return chosen

    return _write(stepper, choose)


def sample(stepper: Stepper, uniforms: Tensor) -> Decoded:
    """Sample by inverse CDF from (inputs, K, positions) uniforms, so that a text depends on its own draws alone."""
    draws = uniforms.flatten(0, 1)

    def choose(scores: Tensor, rows: Tensor, position: int) -> Tensor:
        cumulative = scores.softmax(-1).cumsum_(-1)
        # A threshold in (0, total] never lands on a token of probability 0.
        threshold = (1 - draws[rows, position, None]) * cumulative[:, -1:]
        return torch.searchsorted(cumulative, threshold)[:, 0]

    return _write(stepper, choose)


def _write(stepper: Stepper, choose: Callable[[Tensor, Tensor, int], Tensor]) -> Decoded:
    prefixes, state = stepper.start()
    rows = torch.arange(len(prefixes), device=prefixes.device)
    tokens, lengths = stepper.blank(len(rows)), torch.zeros_like(rows)
    for position in range(tokens.shape[1]):
        scores, state = stepper.step(prefixes, state, rows)
        chosen = choose(scores, rows, position)
        tokens[rows, position], lengths[rows] = chosen, position + 1
        prefixes = torch.cat([prefixes, chosen[:, None]], dim=1)
        live = ((chosen != stepper.eos) & (stepper.limits[state.inputs] > position + 1)).nonzero()[:, 0]
        if len(live) == 0:
            break
        if len(live) < len(rows):
            rows, prefixes, state = rows[live], prefixes[live], state.select(live)
    return Decoded(tokens, lengths).trimmed()
