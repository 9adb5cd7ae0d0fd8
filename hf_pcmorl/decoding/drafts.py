"""Greedy search for a large model on a processor: the same texts from less work.

- With few rows, a step's time goes on reading the weights. So each text is guessed to go on as its source does, and one
  step checks the whole guess.
- Rows of a group that have written the same differ only by their latents. So one of them scores the whole vocabulary,
  and the others score its best tokens.
"""

from collections.abc import Hashable, Sequence

import torch
from torch import Tensor

from ..backbones.pretrained import Pretrained, PretrainedMemory
from ..backbones.stack import CachedState
from ..batching import pad_right
from ..choosing import best_tokens
from .stepper import Decoded, Stepper

_STEP_TOKENS = 25
_LONGEST_MATCH = 3
_SHORTLIST = 32
_CAUTION = 2  # times the most that a listed token's score has moved


def draft(text: list[int], source: list[int], most: int) -> list[int]:
    """What follows the longest end of the text that the source has. The longer the match, the more is risked."""
    for size in range(min(_LONGEST_MATCH, len(text)), 0, -1):
        ends = [at for at in range(size, len(source)) if source[at - size : at] == text[-size:]]
        if ends:
            at = min(ends, key=lambda at: abs(at - len(text)))
            return source[at : at + min(most, 2 * size)]
    return []


def drafted_greedy(stepper: Stepper, sources: list[list[int]], least_tokens: int) -> Decoded:
    """The processors may read a prefix's length, up to `least_tokens`, and no more of it."""
    backbone, memory = stepper.backbone, stepper.memory
    assert isinstance(backbone, Pretrained) and isinstance(memory, PretrainedMemory)
    prefixes, state = stepper.start()
    device, sources = prefixes.device, [[stepper.bos, *source] for source in sources]
    texts, owners, limits = prefixes.tolist(), state.inputs.tolist(), stepper.limits[state.inputs].tolist()
    live, conditions = list(range(len(texts))), stepper.conditions.flatten(0, 1)
    while live:
        shortest = min(len(texts[at]) for at in live)
        most = _STEP_TOKENS // len(live) - 1 if shortest > least_tokens else 0
        guesses = [
            draft(texts[at], sources[owners[at]], min(most, limits[at] - len(texts[at]))) if most > 0 else []
            for at in live
        ]
        tokens = pad_right([texts[at][-1:] + guess for at, guess in zip(live, guesses, strict=True)], -1, device)
        hidden, state = backbone.decode(tokens.clamp(min=0), state, memory, conditions[live], tokens >= 0)
        written = [
            (owners[at], *texts[at], *guess[:size])
            for at, guess in zip(live, guesses, strict=True)
            for size in range(len(guess) + 1)
        ]
        chosen, first, unread = _likeliest(stepper, hidden[tokens >= 0], written, shortest).tolist(), 0, []
        for at, guess in zip(live, guesses, strict=True):
            right = 0
            while right < len(guess) and chosen[first + right] == guess[right] != stepper.eos:
                right += 1
            texts[at] += chosen[first : first + right + 1]
            first += len(guess) + 1
            unread.append(tokens.shape[1] - 1 - right)
        going = [row for row, at in enumerate(live) if texts[at][-1] != stepper.eos and len(texts[at]) <= limits[at]]
        assert isinstance(state, CachedState)
        state = state.rewound(tokens.new_tensor(unread)).select(tokens.new_tensor(going))
        live = [live[row] for row in going]
    return Decoded(pad_right(texts, stepper.pad, device)[:, 1:], prefixes.new_tensor(list(map(len, texts))) - 1)


def _likeliest(stepper: Stepper, hidden: Tensor, written: Sequence[Hashable], prefix_length: int) -> Tensor:
    """The next token for each of (rows, width), where the rows that have `written` the same share a shortlist."""
    backbone, memory, firsts = stepper.backbone, stepper.memory, dict[Hashable, int]()
    assert isinstance(backbone, Pretrained) and isinstance(memory, PretrainedMemory)
    own_leaders = torch.tensor([firsts.setdefault(text, row) for row, text in enumerate(written)])
    leaders, lists = own_leaders.unique(return_inverse=True)
    scores = backbone.head(hidden[leaders], memory).float()
    for processor in stepper.processors:
        scores = processor(leaders.new_empty(len(leaders), prefix_length), scores)
    listed, tokens = (part[lists] for part in best_tokens(scores, _SHORTLIST))
    own = backbone.head_at(hidden, tokens).where(listed > -torch.inf, listed)
    (best, at), moved = own.max(1), (own - listed).nan_to_num(0).abs().amax(1)
    chosen = tokens.gather(1, at[:, None])[:, 0]
    is_doubtful = (best < listed[:, -1] + _CAUTION * moved) & (own_leaders != torch.arange(len(hidden)))
    if count := int(is_doubtful.sum()):
        chosen[is_doubtful] = _likeliest(stepper, hidden[is_doubtful], range(count), prefix_length)
    return chosen
