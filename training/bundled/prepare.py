"""Builds the bundled paraphraser's training and validation pairs.

    python training/bundled/prepare.py --tatoeba FILE --paws FILE --output_dir runs/bundled_data

Every two texts of a model-written group make a pair, in both directions. A pair is kept only if the pipeline would
accept it as an output, and it is shown as the pipeline shows an input, with stand-ins.
"""

import json
import random
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import permutations
from pathlib import Path

import regex
import yaml
from transformers import AutoTokenizer

from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.data.representable import round_trips
from hf_pcmorl.data.rows import pairs
from hf_pcmorl.selection.screening import Screen
from hf_pcmorl.text.facts import NUMBER, names
from hf_pcmorl.text.stand_ins import fragile_spans, mask, occurrences
from hf_pcmorl.text.style import plain

HERE = Path(__file__).parent
Pair = tuple[str, str]

_VALIDATION_GROUPS = 200
_TATOEBA_PAIRS = 16_000
_TOM_SHARE = 0.15  # of the sentences about Tom, who is in a fifth of Tatoeba
_LOWER_CASE_SHARE, _HIDDEN_FACTS_SHARE, _HIDDEN_WORD_SHARE = 0.06, 0.1, 0.04
_BETWEEN = " | "


def shown(candidates: Iterable[Pair], backbone: str, chance: random.Random) -> Iterator[Pair]:
    returned = partial(round_trips, AutoTokenizer.from_pretrained(backbone))
    for pair in candidates:
        source, target = map(plain, pair)
        if chance.random() < _LOWER_CASE_SHARE:
            source, target = (regex.sub(r"[,.;:!?]+(?= |\Z)", "", text).lower() for text in (source, target))
        # Masked as one text, so that a span has the same stand-in on both sides.
        both = source + _BETWEEN + target
        spans = fragile_spans(both, returned)
        if chance.random() < _HIDDEN_FACTS_SHARE:
            spans += occurrences(both, names(source)) + [found.span() for found in NUMBER.finditer(both)]
        if chance.random() < _HIDDEN_WORD_SHARE:
            shared = [word for word in regex.findall(r"\p{L}{5,}", source) if occurrences(target, [word])]
            spans += occurrences(both, chance.sample(shared, min(1, len(shared))))
        source, _, target = mask(both, spans).text.partition(_BETWEEN)
        if Screen(source).fault(target) is None:
            yield source, target


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for flag in ("--tatoeba", "--paws", "--output_dir"):
        parser.add_argument(flag, type=Path, required=True)
    arguments, chance = parser.parse_args(), random.Random(0)
    backbone = yaml.safe_load((HERE.parent / "configs" / "bundled_mle.yaml").read_bytes())["backbone_name_or_path"]

    groups = [row for path in sorted((HERE / "paraphrases").glob("*.jsonl")) for row in read_rows(path)]
    chance.shuffle(groups)
    held, groups = groups[:_VALIDATION_GROUPS], groups[_VALIDATION_GROUPS:]
    tatoeba = [
        pair
        for pair in pairs(read_rows(arguments.tatoeba), False)
        if "Tom" not in pair[0] or chance.random() < _TOM_SHARE
    ]
    parts: dict[str, list[Pair]] = {
        "model-written": [pair for row in groups for pair in permutations(row.texts, 2)],
        "tatoeba": chance.sample(tatoeba, min(_TATOEBA_PAIRS, len(tatoeba))),
        # Some of PAWS's paraphrases swap two names, and with them the meaning.
        "paws": [pair for pair in pairs(read_rows(arguments.paws), True) if names(pair[0]) == names(pair[1])],
    }
    train = []
    for name, candidates in parts.items():
        kept = list(shown(candidates, backbone, chance))
        print(f"{name}: kept {len(kept)} of {len(candidates)} pairs")
        train += [{"source": source, "references": [target]} for source, target in kept]

    arguments.output_dir.mkdir(parents=True, exist_ok=True)
    validation = [row._asdict() for row in held if not any(sign in row.text for sign in "{`")]
    for name, rows in (("train", train), ("validation", validation)):
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        (arguments.output_dir / f"{name}.jsonl").write_text(lines, encoding="utf-8")


if __name__ == "__main__":
    main()
