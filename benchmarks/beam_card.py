"""Write model_cards/quora_t5.md and its plot from results/quora_t5.json: python benchmarks/beam_card.py"""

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

A paraphraser of English questions: a LoRA adapter on `{backbone}`, trained by maximum likelihood and then by \
preference-controlled RL on the duplicate-question pairs that Quora published (Iyer, Dandekar and Csernai, 2017). \
T5's own training included such pairs. The weights are not distributed; \
[quora_t5.sh](../benchmarks/quora_t5.sh) rebuilds them, and [quora_t5.json](../benchmarks/results/quora_t5.json) \
has the settings and the hardware.

It is a model for research: {training[mle][steps]} MLE steps and {training[rl][steps]} RL steps, in {minutes:.0f} \
minutes on one core. Most of its outputs change a word or two, and some break grammar: read the samples.

Groups have five texts, the seed is 0, and copies are forbidden to every system. A near copy lacks at most one of its \
source's words. An input with no output scores 0.

## Gain over beam search

The percentage by which `select` raises CIDEr at the other system's Self-CIDEr, with the 95% interval of a paired \
bootstrap. The beam searches have the same backbone, adapter, data and steps, and no latent; the stage that did better \
on validation was tested. "Selection alone" is `select` on that MLE baseline. "Out of reach" means that the other \
system is more diverse than both points that were run; where that holds in some resamples, there is no interval.

{gains}

## Test pairs

{test[inputs]:,} pairs of a random split, two thirds of which share a question with training.

{test_table}

The ends of the dial, on {ends[inputs]:,} of those pairs:

{ends_table}

## Unseen test pairs

{test_unseen[inputs]:,} pairs that share none. X-LAN is `quick_mle`, from scratch.

{test_unseen_table}

## Other ways to make a group

![CIDEr against Self-CIDEr](quora_t5.png)

On {validation[inputs]} unseen validation pairs. Diverse beam search and sampling use the MLE baseline, and \
"training alone" is our model under the paper's `distinct`.

{validation_table}

## Samples

Three model-written inputs, fixed before training.

{samples}
"""
SHOWN = {name: COLUMNS[name] for name in ("cider", "self_cider", "short_share")} | {"near_copy_share": "near copies %"}
SETTINGS = ("r", "diversity_penalty", "temperature", "top_p")


def scores(part):
    rows = {
        name + "".join(f", {setting} = {point[setting]}" for setting in SETTINGS if setting in point): point
        for name, points in part["systems"].items()
        for point in points
    }
    return score_table(rows | {"copying the input": part["copy_input"]}, SHOWN)


def gains(result):
    def cell(gain):
        if gain is None or gain["mean"] is None:
            return "" if gain is None else "out of reach"
        return ("{mean:+.1f}" if gain["low"] is None else "{mean:+.1f} ({low:+.1f} to {high:+.1f})").format_map(gain)

    splits = ("validation", "test", "test_unseen")
    rows = [
        [f"{ours}, over {name}", *(cell(result[split]["gain"][ours].get(name)) for split in splits)]
        for ours, others in result["validation"]["gain"].items()
        for name in others | result["test_unseen"]["gain"][ours]
    ]
    return markdown_table(["", *splits], rows)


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
    result = json.loads((RESULTS / "quora_t5.json").read_bytes())
    plot(result["validation"], CARDS / "quora_t5.png")
    backbone = result["training"]["mle"]["backbone_name_or_path"]
    tags = ["hf-pcmorl", "paraphrase", "diverse-generation"]
    parts = {
        "metadata": ModelCardData(language="en", library_name="transformers", base_model=backbone, tags=tags).to_yaml(),
        "backbone": backbone,
        "minutes": sum(result["training"][stage]["seconds"] for stage in ("mle", "rl")) / 60,
        "gains": gains(result),
        "samples": sample_lines(result["samples"]),
    } | {f"{split}_table": scores(result[split]) for split in ("test", "ends", "test_unseen", "validation")}
    (CARDS / "quora_t5.md").write_text(CARD.format_map(result | parts), encoding="utf-8")


if __name__ == "__main__":
    main()
