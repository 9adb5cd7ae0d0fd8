"""Greedy search and sampling: one loop, with several ways to choose a token."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..choosing import best_tokens, drawn_tokens
from .stepper import Decoded, Stepper

Choose = Callable[[Tensor, Tensor, int], Tensor]  # scores, their slots and the position, to (rows, variants) tokens


def greedy(stepper: Stepper) -> Decoded:
    """The likeliest token at every step. Texts have shape (inputs × K, length)."""
    return _write(stepper, lambda scores, rows, position: best_tokens(scores, 1)[1])[0]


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
        return chosen[:, None]

    return _write(stepper, choose, are_rows_apart=False)[0]


def sample(stepper: Stepper, uniforms: Tensor) -> Decoded:
    """Sample from (inputs, K, positions) uniforms, so that a text depends on its own draws alone."""
    draws = uniforms.flatten(0, 1)
    return _write(stepper, lambda scores, rows, position: drawn_tokens(scores, draws[rows, position, None]))[0]


def greedy_and_sample(stepper: Stepper, uniforms: Tensor, temperature: float) -> list[Decoded]:
    """Both at once. Until a sample leaves its slot's greedy text, the two are one row."""
    draws = uniforms.flatten(0, 1)

    def choose(scores: Tensor, rows: Tensor, position: int) -> Tensor:
        best = best_tokens(scores, 1)[1]
        return torch.cat([best, drawn_tokens(scores.div_(temperature), draws[rows, position, None])], dim=1)

    return _write(stepper, choose, variants=2)


def _write(stepper: Stepper, choose: Choose, variants: int = 1, are_rows_apart: bool = True) -> list[Decoded]:
    prefixes, state = stepper.start()
    slots, patience = len(prefixes), stepper.patience if are_rows_apart else 1
    texts = torch.arange(variants * slots, device=prefixes.device)  # those still being written
    rows, carriers = texts[:slots], texts % slots  # each row's slot, and each text's row
    if patience > 1:  # to part two texts, the host must know that they differ
        rows, carriers, prefixes, state = carriers, texts, prefixes[carriers], state.select(carriers)
    tokens, lengths = stepper.blank(len(texts)), torch.zeros_like(texts)
    limits = stepper.limits[state.inputs[carriers]]
    is_open = limits > 0
    for position in range(tokens.shape[1]):
        choices, state = stepper.step(
            prefixes,
            state,
            rows,
            lambda scores, own, position=position: (choose(scores, own, position),),  # type: ignore[misc]
            in_parts=are_rows_apart,
        )
        chosen = choices[0][carriers, texts // slots]
        tokens[texts, position] = chosen.where(is_open, stepper.pad)
        lengths.index_add_(0, texts, is_open.long())
        is_open &= (chosen != stepper.eos) & (limits > position + 1)
        if (position + 1) % patience == 0 and (len(rows) < len(texts) or not is_open.all()):
            texts, carriers, chosen, limits, is_open = (
                own[is_open] for own in (texts, carriers, chosen, limits, is_open)
            )
            if len(texts) == 0:
                break
            branches, carriers = torch.stack([carriers, chosen]).unique(dim=1, return_inverse=True)
            rows, prefixes, state = rows[branches[0]], prefixes[branches[0]], state.select(branches[0])
            chosen = branches[1]
        else:
            chosen = torch.empty_like(chosen).scatter_(0, carriers, chosen)
        prefixes = torch.cat([prefixes, chosen[:, None]], dim=1)
    return [Decoded(*own).trimmed() for own in zip(tokens.split(slots), lengths.split(slots), strict=True)]
