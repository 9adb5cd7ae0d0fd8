"""The trainers of an installed package: accelerate launch -m hf_pcmorl.train mle --config quick_mle ..."""

import sys

from .errors import one_line_errors, require_choice
from .trainers.launch import TRAINERS


def main(argv: list[str]) -> None:
    stage, *flags = argv or [""]
    with one_line_errors():
        require_choice("the first argument", stage, TRAINERS)
    TRAINERS[stage](flags)


if __name__ == "__main__":
    main(sys.argv[1:])
