"""The scores of every finished row, with what a paired interval needs of each input."""

from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..bertscore import BertScore
from ..data.rows import Row, seeded_subset
from ..metrics.coco_kit import ptb_tokens
from ..metrics.display import COLUMNS
from ..metrics.scores import PerInput, Scorer, Scores
from ..ngrams.words import words
from .folder import TableFolder, read_json, write_json
from .plan import COPY, FIXED, Decoding, Table
from .splits import Splits

MEASURE_NAMES = COLUMNS | {"bleu1": "BLEU-1", "bertscore_rescaled": "BERTScore"}
_FIXED_CANDIDATES, _FIXED_JUDGES = 300, 300


class Scored(NamedTuple):
    groups: list[list[str]]
    scores: Scores
    per_input: PerInput  # one value an input or, for BLEU, one row of counts


Results = dict[tuple[str, Decoding], dict[int, Scored]]  # by model and decoding, then by seed
Outputs = dict[tuple[str, Decoding], dict[int, list[list[str]]]]


def score_outputs(table: Table, folder: TableFolder, splits: Splits, ptb: bool, lexicon: Any) -> Results:
    rows, outputs = splits.test, _outputs(table, folder, splits)
    written = (text for by_seed in outputs.values() for groups in by_seed.values() for text in chain(*groups))
    tokenize = _ptb_tokenizer(chain([""], written, *(row.texts for row in rows))) if ptb else words
    scorer = Scorer.of_rows(rows, table.task == "paraphrase", tokenize=tokenize, lexicon=lexicon)

    def scored(groups: list[list[str]]) -> Scored:
        scores, per_input = scorer.with_inputs(groups)
        if table.task == "recipe":
            per_input |= scorer.bleu_counts([" ".join(group) for group in groups])
        return Scored(groups, scores, per_input)

    return {key: {seed: scored(groups) for seed, groups in by_seed.items()} for key, by_seed in outputs.items()}


def _outputs(table: Table, folder: TableFolder, splits: Splits) -> Outputs:
    outputs: Outputs = {}
    for name in table.models:
        for seed in folder.finished_seeds(name):
            saved = read_json(folder.outputs(name, seed))["groups"]
            for how in table.decodings(name):
                outputs.setdefault((name, how), {})[seed] = saved[str(how)]
    fixed = _best_fixed_output(splits, "bleu4" if table.task == "recipe" else "cider")
    for line in (line for line in table.sections[0].lines if line.model in (FIXED, COPY)):
        texts = [row.text if line.model == COPY else fixed for row in splits.test]
        outputs[line.model, line.decoding] = {0: [[text] * table.group_size for text in texts]}
    return outputs


def _best_fixed_output(splits: Splits, measure: str) -> str:
    """Of some training references, the one that scores best as the output for every validation input."""
    judges = seeded_subset(splits.validation, _FIXED_JUDGES, seed=0)
    scorer = Scorer([row.references for row in judges])
    candidates = [row.references[0] for row in seeded_subset(splits.train, _FIXED_CANDIDATES, seed=0)]
    return max(candidates, key=lambda text: scorer([[text]] * len(judges))[measure] or 0)


def _ptb_tokenizer(texts: Iterable[str]) -> Callable[[str], Sequence[str]]:
    """One run of Java serves the whole table."""
    distinct = list(dict.fromkeys(texts))
    return dict(zip(distinct, ptb_tokens(distinct), strict=True)).__getitem__


def add_bertscores(
    results: Results, table: Table, folder: TableFolder, rows: Sequence[Row], model: BertScore, limit: int
) -> None:
    """Scores the first section's lines, on `limit` inputs. It is slow, so the folder keeps what is known."""
    known = read_json(folder.bertscores) if folder.bertscores.exists() else {}
    inputs = seeded_subset(range(len(rows)), limit, seed=0)
    wanted = [  # known by their texts, as a row that is trained again has other scores
        (f"{model.name} on {len(inputs)}: {sha256(repr(scored.groups).encode()).hexdigest()}", scored)
        for line in table.sections[0].lines
        for scored in results.get((line.model, line.decoding), {}).values()
    ]
    new = {key: [scored.groups[at] or [""] for at in inputs] for key, scored in wanted if key not in known}
    # Input by input, so that the rows share the embeddings of references and of equal outputs.
    cases = sorted({(at, text) for groups in new.values() for at, own in enumerate(groups) for text in own})
    values = model([text for _, text in cases], [rows[inputs[at]].references for at, _ in cases])
    place = {case: number for number, case in enumerate(cases)}
    for key, groups in new.items():
        places = [[place[at, text] for text in group] for at, group in enumerate(groups)]
        known[key] = {name: 100 * float(np.mean([own[at].mean() for at in places])) for name, own in values.items()}
    write_json(folder.bertscores, known)
    for key, scored in wanted:
        scored.scores.update(known[key])
