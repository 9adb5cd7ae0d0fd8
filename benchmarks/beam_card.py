"""Write model_cards/quora_t5.md and its plot from results/quora_t5*.json: python benchmarks/beam_card.py"""

import json

from huggingface_hub import ModelCardData
from machine import RESULTS
from matplotlib.figure import Figure
from model_card import CARDS, sample_lines

from hf_pcmorl.metrics.display import COLUMNS, markdown_table, score_table

CARD = """---
{metadata}
---

# quora_t5

Two paraphrasers of English questions, each a LoRA adapter on `{backbone}`, trained on the duplicate-question pairs \
that Quora published (Iyer, Dandekar and Csernai, 2017). T5's own training included such pairs.

- **PCMORL** has a latent: {pcmorl[training][mle][steps]} MLE steps, then {pcmorl[training][rl][steps]} RL steps, \
in {minutes:.0f} minutes on one core.
- **The latent-free model** has the same data, adapter and MLE steps. It is the one that the beam searches run on, \
and under `select` it did best on validation.

They are models for research. Most outputs change a word or two, and some break grammar: read the samples. The weights \
are not distributed; [quora_t5.sh](../benchmarks/quora_t5.sh) rebuilds them, and \
[its](../benchmarks/results/quora_t5.json) [results](../benchmarks/results/quora_t5_selection.json) have the \
settings and the hardware.

Groups have five texts, the seed is 0, and copies are forbidden to every system. A near copy lacks at most one of its \
source's words. An input with no output scores 0. The split is random, so two thirds of the `test` pairs share a \
question with training; the pairs of `test_unseen` and of validation share none.

## Gain over beam search

The percentage by which `select` raises CIDEr at the other system's Self-CIDEr, with the 95% interval of a paired \
bootstrap. "Out of reach" means that the other system is more diverse than both points that were run; where that holds \
in some resamples, there is no interval. X-LAN is `quick_mle`, from scratch.

{gains}

## `test`: {pcmorl[test][inputs]:,} pairs

{test}

The ends of the dial, on {pcmorl[ends][inputs]:,} of those pairs:

{ends}

## `test_unseen`: {pcmorl[test_unseen][inputs]:,} pairs

{test_unseen}

## Other ways to make a group

![CIDEr against Self-CIDEr](quora_t5.png)

On {pcmorl[validation][inputs]} validation pairs. Diverse beam search and sampling use the latent-free model, so its \
`select` is what selection adds alone. "Training alone" is PCMORL under the paper's `distinct`.

{validation}

## Samples

Three model-written inputs, fixed before training. PCMORL:

{samples[0]}

The latent-free model:

{samples[1]}
"""
MODELS = {"PCMORL": "quora_t5", "latent-free": "quora_t5_selection"}
SPLITS = ("validation", "test", "test_unseen")
SHOWN = {name: COLUMNS[name] for name in ("cider", "self_cider", "short_share")} | {"near_copy_share": "near copies %"}
SETTINGS = ("r", "diversity_penalty", "temperature", "top_p")


def scores(part):
    rows = {
        name + "".join(f", {setting} = {point[setting]}" for setting in SETTINGS if setting in point): point
        for name, points in part["systems"].items()
        for point in points
    }
    return score_table(rows | {"copying the input": part["copy_input"]}, SHOWN)


def joined(results, part):
    """Both models' systems on the same pairs. The latent-free model's own points stand for "selection alone"."""
    systems = {
        f"{model}, {name}" if name in ("select", "top1") else name: points
        for model, result in results.items()
        for name, points in result[part]["systems"].items()
        if name != "selection alone"
    }
    ours_first = dict(sorted(systems.items(), key=lambda system: not system[0].startswith(tuple(MODELS))))
    return {"systems": ours_first, "copy_input": results["PCMORL"][part]["copy_input"]}


def gains(results):
    def cell(gain):
        if gain is None or gain["mean"] is None:
            return "" if gain is None else "out of reach"
        return ("{mean:+.1f}" if gain["low"] is None else "{mean:+.1f} ({low:+.1f} to {high:+.1f})").format_map(gain)

    rows = [
        [f"{model} over {name}", *(cell(result[split]["gain"].get(name)) for split in SPLITS)]
        for model, result in reversed(results.items())
        for name in result["validation"]["gain"] | result["test_unseen"]["gain"]
    ]
    return markdown_table(["", *SPLITS], rows)


def plot(part, path):
    figure = Figure(figsize=(9, 6), layout="constrained")
    axes = figure.subplots()
    for number, (name, points) in enumerate(part["systems"].items()):
        diversity, fidelity = ([point[key] for point in points] for key in ("self_cider", "cider"))
        style = "*" if len(points) == 1 else "o-" if number < 10 else "s--"  # the colours repeat after ten
        axes.plot(diversity, fidelity, style, label=name, markersize=13 if len(points) == 1 else 4)
    axes.set(xlabel="Diversity (Self-CIDEr)", ylabel="Fidelity (CIDEr)")
    figure.legend(loc="outside right upper", fontsize=8)
    figure.savefig(path, dpi=110)


def main():
    results = {model: json.loads((RESULTS / f"{name}.json").read_bytes()) for model, name in MODELS.items()}
    plot(joined(results, "validation"), CARDS / "quora_t5.png")
    training = results["PCMORL"]["training"]
    backbone = training["mle"]["backbone_name_or_path"]
    tags = ["hf-pcmorl", "paraphrase", "diverse-generation"]
    parts = {
        "metadata": ModelCardData(language="en", library_name="transformers", base_model=backbone, tags=tags).to_yaml(),
        "backbone": backbone,
        "pcmorl": results["PCMORL"],
        "minutes": sum(training[stage]["seconds"] for stage in ("mle", "rl")) / 60,
        "gains": gains(results),
        "samples": [sample_lines(result["samples"]) for result in results.values()],
    } | {part: scores(joined(results, part)) for part in (*SPLITS, "ends")}
    (CARDS / "quora_t5.md").write_text(CARD.format_map(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
