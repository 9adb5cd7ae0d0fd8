"""Pushing a run's best model to the Hub."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import HfApi, get_token

from ..errors import InputError


class HubRepository:
    """Created before training, so that a missing token or a refused name costs no time."""

    def __init__(self, repo_id: str, private: bool) -> None:
        if get_token() is None:
            raise InputError("--push_to_hub needs a token: run `hf auth login` or set HF_TOKEN")
        self._api = HfApi()
        with _named_failure(f"cannot create the Hub repository {repo_id}"):
            self.repo_id = self._api.create_repo(repo_id, private=private, exist_ok=True).repo_id

    def upload(self, folder: Path, files: list[str], step: int, is_final: bool) -> None:
        """Upload the named files and no others. Only the last upload's failure ends the run."""
        advice = "the same command again retries" if is_final else "the next save retries"
        try:
            with _named_failure(f"the upload to {self.repo_id} failed; the model is in {folder}, and {advice}"):
                self._api.upload_folder(
                    repo_id=self.repo_id,
                    folder_path=folder,
                    allow_patterns=files,
                    commit_message=f"Best model after {step} steps",
                )
        except InputError as error:
            if is_final:
                raise
            warnings.warn(str(error), stacklevel=2)


@contextmanager
def _named_failure(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client raises its own errors, its HTTP library's and ValueError
        raise InputError(f"{what}: {error}") from error
