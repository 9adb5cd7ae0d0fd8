"""Starts the `pcmorl` command. Seeing this module, the package leaves torch unimported until a model is loaded."""


def main() -> None:
    from hf_pcmorl import cli

    cli.main()
