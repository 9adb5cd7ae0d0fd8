"""Sample the bundled paraphraser, turn its dial, and save results/bundled_samples.json.

python benchmarks/bundled_samples.py
"""

from pathlib import Path

from bundled import HEADLINE_R, spread
from machine import save_result

from hf_pcmorl import pipeline
from hf_pcmorl.data.readers import read_sources

DIAL_R = (0, 0.25, 0.5, 0.75, 1)
DIAL_INPUTS = {1: 20, 5: 3, 20: 3}  # by group size


def main():
    pipe, written = pipeline(seed=0), read_sources(Path(__file__).with_name("sample_inputs.txt"))
    groups = {r: pipe(written, r=r, group_size=3) for r in HEADLINE_R}
    samples = {text: {r: groups[r][at] for r in HEADLINE_R} for at, text in enumerate(written)}
    dial = {
        size: [{"r": r} | spread(written[:count], pipe(written[:count], r=r, group_size=size), size) for r in DIAL_R]
        for size, count in DIAL_INPUTS.items()
    }
    save_result("bundled_samples", {"dial": dial, "samples": samples})


if __name__ == "__main__":
    main()
