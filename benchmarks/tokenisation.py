"""Score with our words and with the COCO kit's PTB tokens, and save results/tokenisation.json. It needs Java.

    python benchmarks/tokenisation.py --data FOLDER

FOLDER holds flickr8k/Flickr8k.token.txt with its lists, coco_paraphrase/test.jsonl.gz and quora/validation.jsonl.gz.
People's texts stand in for a system's: a picture's first caption, or a row's source, is scored against the others.
"""

import argparse
from pathlib import Path

from machine import save_result

from hf_pcmorl import score
from hf_pcmorl.data.readers import Reading, read_rows
from hf_pcmorl.metrics.display import score_table

FILES = {
    "Flickr8k": "flickr8k/Flickr8k.token.txt",
    "COCO": "coco_paraphrase/test.jsonl.gz",
    "Quora": "quora/validation.jsonl.gz",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    folder, result = parser.parse_args().data, {}
    for name, file in FILES.items():
        rows = read_rows(folder / file, Reading(task="paraphrase"))
        for label, ptb in (("default", False), ("PTB", True)):
            scores = score([[row.source] for row in rows], [row.references for row in rows], ptb=ptb)
            result[f"{name}, {len(rows):,} rows, {label}"] = scores
    print(score_table(result, {"bleu4": "BLEU-4", "rouge_l": "ROUGE-L", "cider": "CIDEr"}))
    save_result("tokenisation", result)


if __name__ == "__main__":
    main()
