"""The papers' claims, each as a difference that is above 0 if the claim holds."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .draws import Draws
from .plan import FIXED, GREEDY, Decoding, Table, distinct, top1
from .published import RECIPE_MEASURES
from .scoring import MEASURE_NAMES, Results

System = tuple[str, Decoding]


class Claim(NamedTuple):
    text: str
    measure: str
    models: tuple[str, ...]
    difference: Callable[[Draws], np.ndarray]


def verdicts(table: Table, results: Results) -> list[dict[str, Any]]:
    """Of each claim whose rows have finished. It held or failed only if its 95% interval excludes 0."""
    found = []
    for claim in _recipe_claims() if table.task == "recipe" else _group_claims(table):
        if (draws := Draws(results, claim.models)).seeds:
            observed, *drawn = claim.difference(draws)
            low, high = np.percentile(drawn, [2.5, 97.5]).tolist()
            verdict = "held" if low > 0 else "failed" if high < 0 else "undecided"
            figures = {"mean": float(observed), "low": low, "high": high, "seeds": len(draws.seeds)}
            found.append({"claim": claim.text, "measure": claim.measure} | figures | {"verdict": verdict})
    return found


def _more(text: str, measure: str, ours: System, theirs: System) -> Claim:
    def difference(draws: Draws) -> np.ndarray:
        return draws.score(*ours, measure) - draws.score(*theirs, measure)

    return Claim(text, MEASURE_NAMES[measure], (ours[0], theirs[0]), difference)


def _wider(text: str, ours: str, theirs: str, end: float) -> Claim:
    def width(draws: Draws, model: str) -> np.ndarray:
        return draws.score(model, top1(end), "self_cider") - draws.score(model, top1(0), "self_cider")

    measure = f"rise of Self-CIDEr to r = {end:g}"
    return Claim(text, measure, (ours, theirs), lambda draws: width(draws, ours) - width(draws, theirs))


def _group_claims(table: Table) -> Iterator[Claim]:
    models = table.models

    def above(text: str, other: str, decoding: Decoding) -> Claim:
        def lead(draws: Draws) -> np.ndarray:
            return draws.lead_at_equal_diversity("pcmorl", models["pcmorl"].sweep, other, decoding)

        return Claim(text, "CIDEr at equal Self-CIDEr", ("pcmorl", other), lead)

    def faithful(text: str, ours: str, theirs: str) -> Claim:
        return _more(text, "cider", (ours, top1()), (theirs, top1()))

    for model in (model for model in models.values() if model.stage == "mle" and not model.is_ablation):
        yield faithful(f"{model.label} beats a fixed output", model.name, FIXED)
    yield faithful("X-LAN beats LSTM-Att", "mle_xlan", "mle_lstm_attention")
    yield faithful("X-LAN beats the Transformer", "mle_xlan", "mle_transformer")
    yield faithful("RL on CIDEr improves X-LAN", "rl_xlan", "mle_xlan")
    yield _more("r raises diversity", "self_cider", ("pcmorl", top1(0.9)), ("pcmorl", top1(0)))
    for name in ("rl_xlan", "rl_scvae", "rl_cvae"):
        yield above(f"PCMORL's curve is above {models[name].label}", name, top1())
    for r in (0, 0.5):
        yield above(f"PCMORL's curve is above PACVAE at r = {r:g}", "pacvae", top1(r))
    yield _more("Strategy 2 beats 5-best beam search", "cider", ("pcmorl", distinct()), ("rl_xlan", distinct()))
    wide, narrow = ("", "_sigma1") if "pcmorl_sigma1" in models else ("_sigma2", "")
    yield _more("λσ = 2 reaches more diversity", "self_cider", (f"pcmorl{wide}", top1(1)), (f"pcmorl{narrow}", top1(1)))
    yield _wider("λσ = 1's dial is the narrower after MLE", f"pacvae{wide}", f"pacvae{narrow}", 1)
    yield _wider("And it stays the narrower after RL", f"pcmorl{wide}", f"pcmorl{narrow}", 1)
    yield _wider("The dial needs L_reg", "pcmorl", "pcmorl_no_reg", 0.9)
    yield _more(
        "The diversity reward adds diversity", "self_cider", ("pcmorl", top1(0.9)), ("pcmorl_no_diversity", top1(0.9))
    )


def _recipe_claims() -> Iterator[Claim]:
    for text, ours, theirs, measures in (
        ("MLE beats a fixed output", "mle", FIXED, RECIPE_MEASURES),
        ("The BLEU-1 reward raises BLEU-1", "bleu1", "mle", ["bleu1"]),
        ("The ROUGE-L reward raises BLEU-1", "rouge", "mle", ["bleu1"]),
        ("The relative teacher beats MLE", "relative", "mle", ["action_bleu1", "action_bleu4", "state_bleu1"]),
        ("The relative teacher beats the BLEU-1 reward", "relative", "bleu1", ["action_bleu4", "state_bleu4"]),
        ("The relative teacher beats the ROUGE-L reward", "relative", "rouge", ["action_bleu4", "state_bleu4"]),
        ("BLEU-4 adds to the teacher", "relative_bleu4", "relative", ["bleu4"]),
        ("The absolute teacher is worse than MLE", "mle", "absolute", ["action_bleu1"]),
    ):
        for measure in measures:
            yield _more(text, measure, (ours, GREEDY), (theirs, GREEDY))
