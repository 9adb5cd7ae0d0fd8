"""A table's output folder: each row's model, log and outputs, and the settings that they were made with."""

import json
import lzma
from pathlib import Path
from typing import Any

from ..errors import InputError

DATA = "the data"  # owns settings, as each row does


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
        """Record the data's settings and each row's. Any that differ from the folder's are refused."""
        # Settings that no checkpoint depends on may change, as they must after a trainer has refused them.
        started = {path.parent.name for path in self.path.glob("seed-*/*/checkpoint-*")}
        started |= {path.name.partition(".")[0] for path in self.path.glob("seed-*/*.json.xz")}
        known = {owner: own for owner, own in self.settings().items() if owner in started or owner == DATA and started}
        for owner in (owner for owner in settings if owner in known):
            for name in known[owner] | settings[owner]:
                if (was := known[owner].get(name)) != (now := settings[owner].get(name)):
                    raise InputError(
                        f"{self.path} was made with another {name} for {owner} ({was}, not {now}): "
                        "restore it, or choose another --output-dir"
                    )
        write_json(self._settings, known | settings)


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
