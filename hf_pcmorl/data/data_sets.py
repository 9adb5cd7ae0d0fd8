"""Data sets on the Hub, or laid out like one in a folder, which `datasets` finds, fetches and caches."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from .records import Record, numbered_records
from .tables import TABLE_FORMATS, format_of

Split = Callable[[], Iterator[Record]]  # only the splits that are used are read

_NAME = re.compile(r"(?P<name>.+?)(?::(?P<config>[\w.-]+))?(?:@(?P<revision>[\w./-]+))?", re.DOTALL)
_HUB_ID = re.compile(r"(?P<owner>\w[\w.-]*)/[\w.-]+")
_SAVED_MARKS = ("dataset_dict.json", "state.json")  # what `save_to_disk` writes


class DataSet(NamedTuple):
    name: str  # a Hub id or a folder
    config: str | None = None
    revision: str | None = None
    token: str | bool | None = None

    @classmethod
    def spelt(cls, text: str) -> "DataSet":
        """From NAME, NAME:CONFIG, NAME@REVISION or NAME:CONFIG@REVISION."""
        found = None if Path(text).exists() else _NAME.fullmatch(text)
        return cls(**found.groupdict()) if found else cls(text)

    @property
    def could_be_on_hub(self) -> bool:
        """Whether it reads as OWNER/NAME. A mistyped path should be neither sent to the Hub nor blamed on it."""
        found, suffix = _HUB_ID.fullmatch(self.name), format_of(Path(self.name))
        return found is not None and not Path(found["owner"]).exists() and suffix not in (*TABLE_FORMATS, "txt")

    def splits(self, read_file: Callable[[Path], Iterator[Record]]) -> dict[str, Split]:
        """The records of each split. Its CSV and JSON files go through `read_file`, like any other."""
        if self.revision and Path(self.name).exists():
            raise InputError(f"a revision is for a data set on the Hub, and {self.name} is a folder")
        try:
            return self._saved_splits() if is_saved(Path(self.name)) else self._published_splits(read_file)
        except Exception as error:  # datasets raises its own errors, its HTTP library's and ValueError
            nothing_here = "" if Path(self.name).exists() else f"no such file: {self.name}, and "
            raise InputError(f"{nothing_here}cannot load the data set {self.name}: {error}") from error

    def _saved_splits(self) -> dict[str, Split]:
        from datasets import load_from_disk

        saved = load_from_disk(self.name)
        return self._loaded(saved if isinstance(saved, dict) else {"train": saved})

    def _published_splits(self, read_file: Callable[[Path], Iterator[Record]]) -> dict[str, Split]:
        from datasets import DownloadConfig, DownloadManager

        builder = self._builder()
        if not _holds_text_tables(builder):
            builder.download_and_prepare()
            return self._loaded(builder.as_dataset())

        def records(paths: list[str]) -> Iterator[Record]:
            return (record for path in paths for record in read_file(Path(path)))

        manager = DownloadManager(download_config=DownloadConfig(token=self.token), record_checksums=False)
        files = builder.config.data_files
        return {str(split): partial(records, manager.download(list(own))) for split, own in files.items()}

    def _builder(self) -> Any:
        from datasets import load_dataset_builder
        from datasets.packaged_modules.cache.cache import Cache
        from huggingface_hub import snapshot_download

        access: dict[str, Any] = {"revision": self.revision, "token": self.token}
        with suppress(ConnectionError):
            builder = load_dataset_builder(self.name, self.config, **access)
            if not (self.revision and isinstance(builder, Cache)):
                return builder
        # Offline, datasets knows only the sets that it has parsed itself, and gives the last revision that it saw.
        fetched = snapshot_download(self.name, repo_type="dataset", local_files_only=True, **access)
        return load_dataset_builder(fetched, self.config)

    def _loaded(self, splits: dict[str, Any]) -> dict[str, Split]:
        from datasets import Image

        def records(split: str, rows: Any) -> Iterator[Record]:
            for column in [column for column, kind in rows.features.items() if isinstance(kind, Image)]:
                rows = rows.cast_column(column, Image(decode=False))  # files and bytes, not pixels
            return numbered_records(f"{self.name} ({split})", rows)

        return {str(split): partial(records, split, rows) for split, rows in splits.items()}


def is_saved(folder: Path) -> bool:
    return any((folder / mark).is_file() for mark in _SAVED_MARKS)


def _holds_text_tables(builder: Any) -> bool:
    """Whether the files are CSV or JSON that say for themselves where their rows and columns are."""
    if builder.name not in ("csv", "json"):
        return False
    is_described = any(getattr(builder.config, option, None) for option in ("field", "names", "column_names"))
    files = (file for own in builder.config.data_files.values() for file in own)
    return not is_described and all(format_of(Path(file)) in TABLE_FORMATS for file in files)
