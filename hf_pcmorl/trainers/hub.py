"""Pushing a run's best model to the Hub."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi, get_token

from ..errors import InputError

_CONFIG_FILE = "config.json"
_NAMES_OF_MODELS = ("backbone_name_or_path", "vision_model", "meaning_model")


class HubRepository:
    """Created before training, so that a missing token or a refused name costs no time."""

    def __init__(self, repo_id: str, private: bool) -> None:
        if get_token() is None:
            raise InputError("--push_to_hub needs a token: run `hf auth login` or set HF_TOKEN")
        self._api = HfApi()
        with _named_failure(f"cannot create the Hub repository {repo_id} (without --push_to_hub, training needs none)"):
            self.repo_id = self._api.create_repo(repo_id, private=private, exist_ok=True).repo_id

    def upload(self, folder: Path, files: list[str], step: int, is_final: bool) -> None:
        """Upload the named files and no others, in one commit. Only the last upload's failure ends the run."""
        contents = {name: folder / name for name in files} | _config_without_paths(folder)
        advice = "the same command again retries" if is_final else "the next save retries"
        try:
            with _named_failure(f"the upload to {self.repo_id} failed; the model is in {folder}, and {advice}"):
                operations = [CommitOperationAdd(name, content) for name, content in contents.items()]
                self._api.create_commit(self.repo_id, operations, commit_message=f"Best model after {step} steps")
        except InputError as error:
            if is_final:
                raise
            warnings.warn(str(error), stacklevel=2)


def _config_without_paths(folder: Path) -> dict[str, bytes]:
    """A config to upload in place of one that names local folders."""
    config = json.loads((folder / _CONFIG_FILE).read_bytes())
    local = [name for name in _NAMES_OF_MODELS if config.get(name) and Path(config[name]).is_dir()]
    for name in local:
        config[name] = f"path/to/{Path(config[name]).resolve().name}"  # no valid Hub id, so never a stranger's model
        if name != "backbone_name_or_path" or config["lora_rank"]:
            warnings.warn(
                f"{name} is a local folder, so the Hub's copy says {config[name]}: "
                "it will not work until its config.json names that model",
                stacklevel=3,
            )
    return {_CONFIG_FILE: json.dumps(config, indent=2).encode()} if local else {}


@contextmanager
def _named_failure(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client raises its own errors, its HTTP library's and ValueError
        raise InputError(f"{what}: {error}") from error
