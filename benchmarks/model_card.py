"""Write model_cards/NAME.md and its plot from results/NAME.json: python benchmarks/model_card.py NAME"""

import json
import sys

from data_sets import DATA_SETS
from huggingface_hub import EvalResult, ModelCardData
from machine import RESULTS

from hf_pcmorl.metrics.display import COLUMNS, by_setting, markdown_table, plot_frontiers, score_table

CARDS = RESULTS.parents[1] / "model_cards"
STAGES = {"mle": "MLE", "rl": "RL"}
CARD = """---
{metadata}
---

# {name}

A {set.kind}: a {rl[parameters]:,}-parameter X-LAN, trained from scratch by maximum likelihood (PACVAE) and then by \
preference-controlled RL (PCMORL). The data are {set.credit}. The weights are not distributed; \
[one command](../docs/results.md) rebuilds them.

It is a model for research. {set.faults}, more so as r rises: read the samples.

## Test scores

{rl[test][inputs]:,} inputs, groups of {group_size}, strategy `{strategy}`, greedy, seed {seed}. {set.split}

{scores}

{copies}![CIDEr against Self-CIDEr]({name}.png)

The plot uses a fixed sample of {rl[plot][inputs]:,} test inputs, so its levels need not be the table's.

## RL against its MLE start

The preference-weighted reward, (1 − r) α CIDEr + r β Self-CIDEr with the paper's α = {alpha:g} and β = {beta:g}, \
on the test inputs, with the 95% interval of a paired bootstrap. CIDEr is a group's mean, from 0 to 10, and Self-CIDEr \
runs from 0 to 1.{copy_reward}

{reward}

## Samples

The RL model's groups for {sampled}. A count marks repeats.

{samples}

## Training

{mle[training][steps]:,} MLE steps in {mle_minutes:.1f} minutes, then {rl[training][steps]:,} RL steps in \
{rl_minutes:.1f} minutes, of which step {rl[training][best_step]:,} did best on validation; \
seed {rl[training][seed]}, on a {machine[cores]}-core {machine[processor]} \
{bfloat16} bfloat16 instructions. [{set.script}](../benchmarks/{set.script}) has the commands and their threads, and \
[{name}.json](../benchmarks/results/{name}.json) the settings.
"""
FOR_TEXTS = {
    "copies": """**Copying the input scores CIDEr {rl[test][copy_input][cider]:.1f}.** A copy holds all of its \
source's words in order. Outputs that lack at most one of the source's words, in any order (copies included), \
in percent:

{near_copies}

""",
    "copy_reward": " RL was trained with copies unpaid; the paper's reward pays them, which favours the model that "
    "copies more.",
    "sampled": "three model-written inputs, fixed before it was trained",
}
FOR_PICTURES = {"copies": "", "copy_reward": "", "sampled": "the first pictures of the test list"}


def metadata(name, result, data_set):
    is_text = bool(data_set.sample_inputs)
    scores = [
        EvalResult(
            "text-generation" if is_text else "image-to-text",
            result["data"],
            data_set.title,
            score,
            round(point[score], 1),
            metric_name=f"{COLUMNS[score]} at r = {point['r']}",
            dataset_split="test",
        )
        for point in result["rl"]["test"]["frontier"]
        for score in ("cider", "self_cider")
    ]
    tags = ["hf-pcmorl", "paraphrase" if is_text else "image-captioning", "diverse-generation"]
    return ModelCardData(
        language="en", library_name="transformers", tags=tags, model_name=name, eval_results=scores
    ).to_yaml()


def score_rows(result):
    rows = {
        f"{label}, r = {point['r']}": point
        for stage, label in STAGES.items()
        for point in result[stage]["test"]["frontier"]
    }
    copying = result["rl"]["test"].get("copy_input")
    columns = COLUMNS | {"dangling_share": 'ends in "a", "with"… %'}
    return score_table(rows | ({"copying the input": copying} if copying else {}), columns)


def near_copy_rows(result):
    rows = [
        [label, *(f"{share:.1f}" for share in result[stage]["near_copy_share"].values())]
        for stage, label in STAGES.items()
    ]
    return markdown_table(["", *(f"r = {r}" for r in result["rl"]["near_copy_share"])], rows)


def reward_rows(result):
    rows = [
        [
            f"{label}, r = {gain['r']}",
            *map(str.format_map, ["{mle:.3f}", "{rl:.3f}", "{mean:+.3f}", "{low:+.3f} to {high:+.3f}"], [gain] * 4),
        ]
        for label, gains in result["reward"].items()
        for gain in gains
    ]
    return markdown_table(["", "MLE", "RL", "gain", "interval"], rows)


def sample_lines(samples):
    lines = []
    for source, groups in samples.items():
        lines.append(source)
        for r, group in groups.items():
            lines.append(f"  r = {r}")
            lines += [
                f"    {text}" + f" (×{group.count(text)})" * (group.count(text) > 1) for text in dict.fromkeys(group)
            ] or ["    (none)"]
    return "\n".join(["```text", *lines, "```"])


def main(name):
    result = json.loads((RESULTS / f"{name}.json").read_bytes())
    frontiers = {label: by_setting(result[stage]["plot"]["frontier"]) for stage, label in STAGES.items()}
    plot_frontiers(frontiers, result["rl"]["plot"].get("copy_input"), CARDS / f"{name}.png")
    data_set = DATA_SETS[result["data"]]
    wording, near_copies = FOR_TEXTS if data_set.sample_inputs else FOR_PICTURES, near_copy_rows(result)
    parts = {part: text.format(near_copies=near_copies, **result) for part, text in wording.items()} | {
        "set": data_set,
        "metadata": metadata(name, result, data_set),
        "scores": score_rows(result),
        "reward": reward_rows(result),
        "samples": sample_lines(result["rl"]["samples"]),
        "bfloat16": "with" if result["machine"]["bfloat16_instructions"] else "without",
    }
    minutes = {f"{stage}_minutes": result[stage]["training"]["seconds"] / 60 for stage in STAGES}
    (CARDS / f"{name}.md").write_text(CARD.format_map(result | parts | minutes | {"name": name}), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
