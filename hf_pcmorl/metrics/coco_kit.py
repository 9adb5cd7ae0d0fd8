"""The official COCO kit's PTB tokens and METEOR, which are Java programs that pycocoevalcap carries."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ..errors import InputError

# In another locale METEOR prints its numbers with commas, and then hangs.
_JAVA_OPTIONS = "-Duser.language=en -Duser.country=US -Dfile.encoding=UTF-8"


def ptb_tokens(texts: Sequence[str]) -> list[list[str]]:
    """Each text's tokens. The kit's own wrapper writes into its package, and lets a stray \\r shift all later texts."""
    from pycocoevalcap.tokenizer import ptbtokenizer

    jar = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
    program = ["edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    done = subprocess.run(
        [_java(), *_JAVA_OPTIONS.split(), "-cp", jar, *program],
        input="".join(" ".join(text.split()) + "\n" for text in texts).encode(errors="replace"),
        capture_output=True,
    )
    lines = done.stdout.splitlines()
    if done.returncode or len(lines) != len(texts):
        raise InputError(f"the PTB tokeniser failed: {done.stderr.decode(errors='replace')[-300:]}")
    return [[token for token in line.decode().split() if token not in ptbtokenizer.PUNCTUATIONS] for line in lines]


def meteor(outputs: Sequence[Sequence[str]], references: Sequence[Sequence[Sequence[str]]]) -> float:
    """Corpus METEOR, from 0 to 1, of tokenised outputs, each against its tokenised references."""
    truths = {at: [" ".join(tokens) for tokens in own] for at, own in enumerate(references)}
    return _meteor_process().compute_score(truths, {at: [" ".join(tokens)] for at, tokens in enumerate(outputs)})[0]


@cache  # it takes seconds to read its table of paraphrases
def _meteor_process() -> Any:
    from pycocoevalcap.meteor.meteor import Meteor

    _java()
    with patch.dict(os.environ, JAVA_TOOL_OPTIONS=f"{os.environ.get('JAVA_TOOL_OPTIONS', '')} {_JAVA_OPTIONS}"):
        return Meteor()


def _java() -> str:
    if (java := shutil.which("java")) is None:
        ways = "`apt install default-jre`, `brew install openjdk` or `conda install -c conda-forge openjdk`"
        raise InputError(f"PTB tokens and METEOR need Java, and none is on the PATH: install it with {ways}")
    return java
