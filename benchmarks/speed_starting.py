"""From a new process to its first answer."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from timing import Case

PCMORL = Path(sys.executable).with_name("pcmorl")
OURS = "import sys, hf_pcmorl; print(hf_pcmorl.pipeline()(sys.argv[1], seed=0))"
THEIRS = """
import sys
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
name = "google/flan-t5-base"
tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name)
batch = tokenizer("Paraphrase: " + sys.argv[1], return_tensors="pt")
length = len(tokenizer(sys.argv[1])["input_ids"])  # a paraphrase's; left alone, the backbone answers in a few words
ids = model.generate(**batch, num_beams=5, num_return_sequences=5, min_new_tokens=length, max_new_tokens=length)
print(tokenizer.batch_decode(ids))
"""


def process(*line):
    return partial(subprocess.run, line, check=True, capture_output=True)


def starting_cases(text):
    peer = "a transformers script", {"": process(sys.executable, "-c", THEIRS, text)}
    yield Case("Start to first paraphrase, Python", process(sys.executable, "-c", OURS, text), *peer, 5)
    yield Case("Start to first paraphrase, pcmorl", process(PCMORL, "generate", text, "--seed=0"), *peer, 5)
    yield Case(
        "pcmorl --help",
        process(PCMORL, "--help"),
        "importing typer",
        {"": process(sys.executable, "-c", "import typer")},
    )
