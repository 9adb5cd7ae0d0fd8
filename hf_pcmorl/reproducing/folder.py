"""A table's output folder: each row's model, log and outputs, and the settings that they were made with."""

import json
import lzma
from pathlib import Path
from typing import Any

from ..errors import InputError, differing

DATA = "the data"  # owns settings, as each row does
_PLAIN_NAMES = {"rows_scored": "--limit", "sha256": "the hash"}


class TableFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._settings = path / "settings.json"
        self.bertscores = path / "bertscores.json"

    def model(self, name: str, seed: int) -> Path:
        return self.path / f"seed-{seed}" / name

    def log(self, name: str, seed: int) -> Path:
        return self.model(name, seed).with_suffix(".log")

    def outputs(self, name: str, seed: int) -> Path:
        """It exists once the row is finished. Its texts repeat from one r to the next, so they pack well."""
        return self.model(name, seed).with_suffix(".json.xz")

    def finished_seeds(self, name: str) -> list[int]:
        return sorted(int(file.parent.name.removeprefix("seed-")) for file in self.path.glob(f"seed-*/{name}.json.xz"))

    def settings(self) -> dict[str, dict[str, Any]]:
        return read_json(self._settings) if self._settings.exists() else {}

    def claim(self, settings: dict[str, dict[str, Any]]) -> None:
        """Record the data's settings and each row's."""
        write_json(self._settings, self.checked(settings))

    def checked(self, settings: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """These settings with the folder's own. Any that differ from the folder's are refused."""
        # Settings that no checkpoint depends on may change, as they must after a trainer has refused them.
        started = {path.parent.name for path in self.path.glob("seed-*/*/checkpoint-*")}
        started |= {path.name.partition(".")[0] for path in self.path.glob("seed-*/*.json.xz")}
        known = {owner: own for owner, own in self.settings().items() if owner in started or owner == DATA and started}
        for owner in (owner for owner in settings if owner in known):
            if change := _change(known[owner], settings[owner]):
                raise InputError(f"{self.path} has, for {owner}, {change}: restore it, or choose another --output-dir")
        return known | settings


def _change(was: dict[str, Any], now: dict[str, Any]) -> str | None:
    if not (names := differing(was, now)):
        return None
    name, old, new = names[0], was.get(names[0]), now.get(names[0])
    if isinstance(old, dict) and isinstance(new, dict):
        return f"a {name} split with {_change(old, new)}"
    return f"{_PLAIN_NAMES.get(name, name)} {old}, not {new}"


def read_json(path: Path) -> Any:
    with _opener(path)(path, "rb") as file:
        return json.load(file)


def write_json(path: Path, value: Any) -> None:
    """All of it or nothing, whenever the process is killed."""
    partial = path.with_suffix(".partial")
    with _opener(path)(partial, "wt", encoding="utf-8") as file:
        print(json.dumps(value, indent=1, ensure_ascii=False), file=file)
    partial.replace(path)


def _opener(path: Path) -> Any:
    return lzma.open if path.suffix == ".xz" else open
