"""Beam search."""

import torch
import torch.nn.functional as F

from .stepper import Decoded, Stepper


def beam_search(stepper: Stepper, beams: int, length_penalty: float, is_exact: bool = True) -> Decoded:
    """The best texts of every slot, best first: (inputs × K, beams, length).

    A text scores log p / length ** length_penalty. A slot stops only when no live beam can enter its best, so the
    search is exact once `beams` covers every prefix. Without `is_exact`, a live beam is taken to grow no longer, as in
    transformers. Where fewer than `beams` texts exist, the rest have length 0.
    """
    prefixes, state = stepper.start()
    rows = torch.arange(len(prefixes), device=prefixes.device)
    limits = stepper.limits[state.inputs]
    best_tokens = stepper.blank(len(rows), beams)
    best_lengths = torch.zeros_like(best_tokens[..., 0])
    best_scores = torch.full(best_lengths.shape, -torch.inf, device=rows.device)
    totals = torch.zeros(len(rows), 1, device=rows.device)  # (live slots, live beams)
    room = best_tokens.shape[-1]

    for length in range(1, room + 1):
        width = totals.shape[1]
        # Each beam has one EOS, so twice the beams always holds enough that go on.
        (log_probs, tokens), state = stepper.best_next(prefixes, state, rows.repeat_interleave(width), beams + 1)
        branches = log_probs.shape[-1]
        extended = log_probs.add_(totals.view(-1, 1)).view(len(rows), -1)
        candidates, index = extended.topk(min(2 * beams, width * branches))
        parents = index // branches + width * torch.arange(len(rows), device=rows.device)[:, None]
        texts = torch.cat([prefixes[parents], tokens.view(len(rows), -1).gather(1, index)[..., None]], dim=-1)
        ends = (texts[..., -1] == stepper.eos) | (limits[rows, None] <= length)

        ended_scores = candidates.masked_fill(~ends, -torch.inf)[:, :beams] / length**length_penalty
        ended_tokens = F.pad(texts[:, :beams, 1:], (0, room - length), value=stepper.pad)
        best_scores[rows], kept = torch.cat([best_scores[rows], ended_scores], dim=1).topk(beams)
        best_tokens[rows] = torch.cat([best_tokens[rows], ended_tokens], dim=1).take_along_dim(kept[..., None], 1)
        best_lengths[rows] = F.pad(best_lengths[rows], (0, ended_scores.shape[1]), value=length).gather(1, kept)

        totals, going = candidates.masked_fill(ends, -torch.inf).topk(min(beams, candidates.shape[1]))
        kindest_length = (limits[rows] if length_penalty > 0 else length + 1) if is_exact else length
        is_live = totals[:, 0] / kindest_length**length_penalty > best_scores[rows, -1]
        totals.masked_fill_(~is_live[:, None], -torch.inf)
        live = torch.arange(len(rows), device=rows.device) if length % stepper.patience else is_live.nonzero()[:, 0]
        if len(live) == 0:
            break
        prefixes = texts.take_along_dim(going[..., None], 1)[live].flatten(0, 1)
        rows, totals, state = rows[live], totals[live], state.select(parents.gather(1, going)[live].flatten())

    missing = best_scores == -torch.inf
    tokens = best_tokens.masked_fill(missing[..., None], stepper.pad)
    return Decoded(tokens, best_lengths * ~missing, best_scores).trimmed()
