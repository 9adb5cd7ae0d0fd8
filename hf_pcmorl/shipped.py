"""Finding the configs that ship with the package."""

from pathlib import Path

from .errors import unknown_name

_PACKAGE = Path(__file__).parent
# A wheel has them inside the package, and a checkout beside it.
_FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "training" / "configs"


def shipped_config(name: str) -> Path:
    """A config by its bare name, such as `quick_mle` or `decoding/nucleus`."""
    files = {file.relative_to(_FOLDER).with_suffix("").as_posix(): file for file in _FOLDER.rglob("*.yaml")}
    if name not in files:
        raise unknown_name("config", name, files)
    return files[name]


def config_path(given: str | Path) -> Path:
    """The user's file, or else the shipped config that a name with no extension means."""
    path = Path(given)
    return path if path.suffix or path.is_file() else shipped_config(path.as_posix())
