"""Hands loading over to the installed hf-pcmorl package."""

try:
    from hf_pcmorl import PCMORLConfig, PCMORLModel
except ModuleNotFoundError as error:
    raise ImportError(
        "This model needs hf-pcmorl, which is not on PyPI: run `pip install .` in a clone of its repository."
    ) from error
