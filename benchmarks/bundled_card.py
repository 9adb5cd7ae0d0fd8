"""Write model_cards/bundled.md from the two results/bundled*.json: python benchmarks/bundled_card.py"""

import json

from huggingface_hub import ModelCardData
from machine import RESULTS
from model_card import CARDS, sample_lines

from hf_pcmorl.metrics.display import markdown_table, score_table

SET_NAMES = {"wmt_multiref": "WMT", "tatoeba": "Tatoeba"}
JUDGED = {"entailed_share": "meaning kept %", "bold_share": "rewritten %", "kept_share": "numbers and names kept %"}
GROUPED = {"self_cider": "Self-CIDEr", "short_share": "short groups %", "none_share": "empty groups %"}


def dial_table(dial):
    rows = [
        [f"{label}, groups of {size}", *(f"{point[name]:.1f}" for point in points)]
        for name, label in (("distance", "Words changed %"), ("self_cider", "Self-CIDEr"))
        for size, points in dial.items()
        if points[0][name] is not None
    ]
    return markdown_table(["", *(f"r = {point['r']}" for point in dial["5"])], rows)


def main():
    result, sampled = (json.loads((RESULTS / f"{name}.json").read_bytes()) for name in ("bundled", "bundled_samples"))
    by_set = {
        f"{SET_NAMES[name]}, r = {point['r']}": point
        for name, part in result["sets"].items()
        for point in part["points"]
    }
    by_length = {
        f"{label}, r = {point['r']} ({point['outputs']} outputs)": point
        for label, points in result["by_length"].items()
        for point in points
    }
    metadata = ModelCardData(
        language="en",
        license="apache-2.0",
        library_name="transformers",
        base_model="google/flan-t5-base",
        tags=["hf-pcmorl", "paraphrase", "diverse-generation"],
    )
    parts = {
        "metadata": metadata.to_yaml(),
        "by_set": score_table(by_set, JUDGED | GROUPED),
        "by_length": score_table(by_length, JUDGED),
        "dial": dial_table(sampled["dial"]),
        "samples": sample_lines(sampled["samples"]),
    }
    template = (RESULTS.parent / "bundled_card.txt").read_text(encoding="utf-8")
    (CARDS / "bundled.md").write_text(template.format_map(result | parts), encoding="utf-8")


if __name__ == "__main__":
    main()
