"""Greedy search with drafts: guess that a text goes on as its source does, and check the whole guess in one step.

The texts are those of plain greedy search. With few rows, a step's time goes on reading the weights, so the extra
tokens cost little.
"""

from torch import Tensor

from ..backbones import DecoderState
from ..backbones.stack import CachedState
from ..batching import pad_right
from ..choosing import best_tokens
from .stepper import Stepper

MOST_ROWS = 12
_STEP_TOKENS = 25
_LONGEST_MATCH = 3


def draft(text: list[int], source: list[int], most: int) -> list[int]:
    """What follows the longest end of the text that the source has. The longer the match, the more is risked."""
    for size in range(min(_LONGEST_MATCH, len(text)), 0, -1):
        ends = [at for at in range(size, len(source)) if source[at - size : at] == text[-size:]]
        if ends:
            at = min(ends, key=lambda at: abs(at - len(text)))
            return source[at : at + min(most, 2 * size)]
    return []


def finish(stepper: Stepper, prefixes: Tensor, state: DecoderState, rows: Tensor) -> list[list[int]]:
    """The whole text of each prefix, without its start token. The processors must ask nothing more of the prefixes."""
    assert stepper.drafting is not None
    backbone, memory, device = stepper.backbone, stepper.memory, rows.device
    sources = [[stepper.bos, *stepper.drafting.sources[at]] for at in state.inputs.tolist()]
    texts, limits = prefixes.tolist(), stepper.limits[state.inputs].tolist()
    live, conditions = list(range(len(rows))), stepper.conditions.flatten(0, 1)[rows]
    while live:
        most = _STEP_TOKENS // len(live) - 1
        guesses = [draft(texts[at], sources[at], min(most, limits[at] - len(texts[at]))) for at in live]
        tokens = pad_right([texts[at][-1:] + guess for at, guess in zip(live, guesses, strict=True)], -1, device)
        hidden, state = backbone.decode(tokens.clamp(min=0), state, memory, conditions[live], tokens >= 0)
        scores = backbone.logits(hidden, state, memory, tokens >= 0).float()
        for processor in stepper.processors:
            scores = processor(prefixes, scores)
        chosen, first, kept = best_tokens(scores, 1)[1][:, 0].tolist(), 0, []
        for at, guess in zip(live, guesses, strict=True):
            right = 0
            while right < len(guess) and chosen[first + right] == guess[right] != stepper.eos:
                right += 1
            texts[at] += chosen[first : first + right + 1]
            first += len(guess) + 1
            kept.append(right + 1)
        going = [row for row, at in enumerate(live) if texts[at][-1] != stepper.eos and len(texts[at]) <= limits[at]]
        assert isinstance(state, CachedState)
        state = state.rewound(tokens.shape[1] - rows.new_tensor(kept)).select(rows.new_tensor(going))
        live = [live[row] for row in going]
    return [text[1:] for text in texts]
