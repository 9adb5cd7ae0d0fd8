"""A job's output, which grows by whole chunks, and the progress file beside it that says how far it has got.

Rows reach the disk before the progress that counts them, and the progress before a file takes the output's name. So
after a kill at any moment the output is absent, or starts with the bytes that the progress describes.
"""

import json
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

from ..data.readers import data_set_at
from ..errors import InputError, differing
from ..locking import exclusively
from .formats import output_format
from .survey import digest_of

_BLOCK = 2**20


@dataclass
class Progress:
    identity: dict[str, Any]  # all that decides the output
    seed: int
    rows: int = 0  # of the input
    size: int = 0
    digest: str = ""  # of the first `size` bytes
    final_digest: str = ""  # of the output, once it is whole
    causes: dict[str, dict[str, Any]] = field(default_factory=dict)  # each one's count of rows, and its first

    def count(self, cause: str, example: str) -> None:
        self.causes.setdefault(cause, {"rows": 0, "first": example})["rows"] += 1


class Output:
    def __init__(self, path: Path, input_path: Path) -> None:
        self.format, self.path = output_format(path), path
        self._file = path.resolve()
        self._progress_file = self._beside("{}.progress")
        self._growing = self._beside("{}.partial") if self.format == "parquet" else self._file
        self._digest = sha256()
        if not self._file.parent.is_dir():
            raise InputError(f"no such folder: {path.parent}")
        self._check_input(input_path)
        self._saved()

    def _check_input(self, path: Path) -> None:
        if data_set := data_set_at(path):
            if self._file.is_relative_to(Path(data_set.name).resolve()):
                raise InputError(f"{self.path} would become part of the data set: name an --output outside it")
        elif not path.exists():
            raise InputError(f"no such file: {path}")
        elif not (path.is_file() or path.is_dir()):
            raise InputError(f"{path} is a pipe or a device, and --output reads its input twice: give a file")
        elif any(own.exists() and own.samefile(path) for own in (self._file, self._growing, self._progress_file)):
            raise InputError(f"{self.path} would overwrite the input: name another --output")

    def claimed(self) -> AbstractContextManager[None]:
        refusal = f"another job is writing {self.path}: wait for it, or name another --output"
        return exclusively(self._beside(".{}.lock"), refusal)

    def resume(self, identity: dict[str, Any]) -> Progress:
        """How far this job has got. The output of another job, and one that has been edited, are refused."""
        identity, saved = json.loads(json.dumps(identity)), self._saved()
        if saved is None:
            return Progress(identity, identity.get("seed", secrets.randbits(62)))
        if changed := differing(identity, saved.identity):
            raise self._refusal(f"was written with another {' and '.join(changed)}")
        if self._file.exists() and (saved.final_digest or self._file != self._growing):
            is_intact = saved.final_digest == digest_of(self._file)
        else:
            saved.final_digest, is_intact = "", self._read_back(saved.size) == saved.digest
        if not is_intact:
            raise self._refusal("has been changed since it was written")
        return saved

    def append(self, content: bytes, progress: Progress) -> None:
        """Add bytes to the output, and save the progress that they stand for."""
        is_new = not progress.size
        with self._staged(self._growing, is_new) as target, target.open("wb" if is_new else "r+b") as file:
            file.truncate(progress.size)  # what a kill left of the next chunk
            file.seek(progress.size)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            self._digest.update(content)
            progress.size, progress.digest = progress.size + len(content), self._digest.hexdigest()
            self._save(progress)

    def finish(self, progress: Progress, convert: Callable[[Path, Path], None] | None) -> None:
        if not progress.final_digest:
            with self._staged(self._file, convert is not None) as target:
                if convert:
                    convert(self._growing, target)
                    with target.open("r+b") as file:
                        os.fsync(file.fileno())
                progress.final_digest = digest_of(target)
                self._save(progress)
        if convert:
            self._growing.unlink(missing_ok=True)

    @contextmanager
    def _staged(self, path: Path, is_new: bool) -> Iterator[Path]:
        """Where to write `path`. A new file gets its name only when it is whole."""
        if not is_new:
            yield path
            return
        yield (staging := self._beside(".{}.new"))
        if path.exists():
            raise self._refusal("was made by something else while this job ran")
        staging.replace(path)

    def _saved(self) -> Progress | None:
        """None where there is nothing to resume, or to lose."""
        if not (self._file.exists() or self._growing.exists()):
            return None
        try:
            return Progress(**json.loads(self._progress_file.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            raise self._refusal(f"exists, and no readable {self._progress_file.name} shows it to be a job's") from None

    def _save(self, progress: Progress) -> None:
        staging = self._beside(".{}.progress.new")
        with staging.open("w", encoding="utf-8") as file:
            print(json.dumps(asdict(progress), indent=1), file=file, flush=True)
            os.fsync(file.fileno())
        staging.replace(self._progress_file)

    def _read_back(self, size: int) -> str:
        with self._growing.open("rb") as file:
            while block := file.read(min(_BLOCK, size - file.tell())):
                self._digest.update(block)
        return self._digest.hexdigest()

    def _beside(self, pattern: str) -> Path:
        return self._file.with_name(pattern.format(self._file.name))

    def _refusal(self, problem: str) -> InputError:
        found = self.path if self._file.exists() else self._growing
        return InputError(f"{found} {problem}: name another --output, or delete it to start again")
