"""Starts the `pcmorl` command. Seeing this module, the package leaves torch unimported until a model is loaded."""

import gc


def main() -> None:
    from hf_pcmorl import cli

    cli.main()
    gc.freeze()  # or Python would spend a second on its way out, searching torch's objects for garbage
