"""The module saved beside a model, through which `trust_remote_code=True` finds the installed package."""

from pathlib import Path

MODULE_NAME = "load_pcmorl"
AUTO_MAP = {"AutoConfig": f"{MODULE_NAME}.PCMORLConfig", "AutoModel": f"{MODULE_NAME}.PCMORLModel"}

# The try block also keeps transformers from advising a `pip install` by name, which would find another package.
_SOURCE = '''"""Hands loading over to the installed hf-pcmorl package."""

try:
    from hf_pcmorl import PCMORLConfig, PCMORLModel
except ModuleNotFoundError as error:
    raise ImportError(
        "This model needs hf-pcmorl, which is not on PyPI: run `pip install .` in a clone of its repository."
    ) from error
'''


def write_loader(directory: str | Path) -> None:
    (Path(directory) / f"{MODULE_NAME}.py").write_text(_SOURCE, encoding="utf-8")
