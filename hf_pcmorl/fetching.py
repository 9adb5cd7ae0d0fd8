"""Asking the Hub once about a repository, so that a load is quick whether the Hub answers or not."""

from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, ResolvedRevision, constants, is_offline_mode
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RevisionResolutionError
from huggingface_hub.utils import httpx

HUB_OPTIONS = ("token", "revision", "cache_dir", "local_files_only")
_LONGEST_WAIT = 3600  # seconds; a setting that means "for ever" would overflow the socket's timer


def pinned(name: str | Path, **options: Any) -> dict[str, Any]:
    """The options for loading every file of one repository: from its cached commit if that is current or all there is.

    Left to itself, each loader asks again, with no time limit, and retries each file that the cache does not know.
    """
    revision, hub = options.get("revision"), HfApi(token=options.get("token"))
    is_local = Path(name).exists() or options.get("local_files_only") or is_offline_mode()
    if is_local or isinstance(revision, ResolvedRevision):
        return options
    patience = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    try:
        newest = hub.model_info(str(name), revision=revision, timeout=patience).sha
        cached = cached_revision(name, **options)
    except httpx.TransportError:
        return options | {"local_files_only": True}
    except (RevisionResolutionError, HFValidationError):  # the loader downloads it, or says what is wrong
        return options
    except HfHubHTTPError as error:
        return options | {"local_files_only": True} if error.response.is_server_error else options
    return options | {"revision": cached} if cached.resolved == newest else options


def pretrained(auto_class: Any, name: str, hub_options: dict[str, Any], **options: Any) -> Any:
    """A transformers model in float32, from safetensors alone. `hub_options` are `pinned` ones."""
    # An Auto class first looks for an adapter's config, and leaves these two options out of that search.
    search = {option: hub_options[option] for option in ("cache_dir", "local_files_only") if option in hub_options}
    return auto_class.from_pretrained(
        name, use_safetensors=True, dtype="float32", adapter_kwargs=search, **hub_options, **options
    )


def cached_revision(name: str | Path, revision: str | None = None, cache_dir: Any = None, **_: Any) -> ResolvedRevision:
    """The commit that a revision named when it was last loaded."""
    return HfApi().resolve_revision(str(name), revision=revision, cache_dir=cache_dir, local_files_only=True)


def access_of(options: dict[str, Any]) -> dict[str, Any]:
    """The options that hold for other repositories too, which a revision does not."""
    return {name: options[name] for name in HUB_OPTIONS if name != "revision" and options.get(name) is not None}
