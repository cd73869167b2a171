"""Load from the Hub and push to it, and tell each failure in one line."""

import json
import logging
import pickle
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from huggingface_hub import CommitOperationAdd, HfApi, errors, get_token
from huggingface_hub.utils import filter_repo_objects, validate_repo_id
from safetensors import SafetensorError

from hf_lld.errors import InputError, causes, is_out_of_disk, is_out_of_memory
from hf_lld.io.local_paths import without_local_paths
from hf_lld.io.storage import PathLike
from hf_lld.wording import counted

logger = logging.getLogger(__name__)

# Checkpoints and logs are large and of no use to others, and training_args.bin is a pickle.
_NOT_PUSHED = ("checkpoint-*/*", "*/checkpoint-*/*", "checkpoints/*", "runs/*", ".*", "*/.*", "training_args.bin")
_DAMAGE = (SafetensorError, json.JSONDecodeError, UnicodeDecodeError, pickle.UnpicklingError, EOFError)
_LOG_IN = "Run `hf auth login`, or set HF_TOKEN"


@contextmanager
def explain_load_errors(name: PathLike) -> Iterator[None]:
    """Turn a failure to load the model `name` into a one-line `InputError`. Keep only the loading inside the block."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # A lack of room is no fault of the model's.
        if is_out_of_disk(error) or is_out_of_memory(error):
            raise
        raise InputError(_load_problem(str(name), error)) from error


def require_body_weights(name: str, missing: Iterable[str]) -> None:
    """Refuse a model whose body would be partly random. Many checkpoints lack a pooler, which is part of the head."""
    missing = sorted(key for key in missing if "pooler." not in key)
    if missing:
        raise InputError(
            f"{name} lacks {counted(len(missing), 'weight')}, such as {missing[0]}, so it would run on random ones. "
            "It may need code of its own, which is never run here. Choose another model."
        )


def is_no_such_file(error: BaseException) -> bool:
    """Return whether an error came from a 404 answer. The library raises the same error for that as for no answer."""
    return _status(error) == 404


def require_hub_access(repo_id: str) -> str:
    """Return a repository's full name, and refuse one that cannot be pushed to. Call it before long work starts."""
    with _explain_push_errors(repo_id):
        validate_repo_id(repo_id)
        if get_token() is None:
            raise InputError(f"Pushing to {repo_id} needs a Hub token. {_LOG_IN}.")
        account = HfApi().whoami()
    token = account.get("auth", {}).get("accessToken", {})
    full_name = repo_id if "/" in repo_id else f"{account['name']}/{repo_id}"
    owners = [account["name"], *(organisation["name"] for organisation in account.get("orgs", []))]
    if token.get("role") == "read":
        raise InputError(f"Your Hub token is read-only, so it cannot push to {repo_id}. {_LOG_IN} to a write token.")
    if token.get("role") == "fineGrained":
        # Such a token may hide the account's organisations, but it lists what it may do.
        if "fineGrained" in token and not _may_write(token["fineGrained"].get("scoped", []), full_name):
            raise InputError(
                f"Your fine-grained Hub token is read-only for {full_name}. {_LOG_IN} to a token that may write there."
            )
    elif full_name.partition("/")[0].lower() not in map(str.lower, owners):
        raise InputError(f"Your Hub account cannot push to {repo_id}. Push under one of: {', '.join(owners)}.")
    return full_name


def announce_push(repo_id: str, private: bool = True, note: str = "", repo_type: str = "model") -> None:
    """Check that a model or dataset can be pushed as asked, and say who will see it. Nothing is created.

    `note` is added to that notice. It may say what the model gives away of the user's data.
    """
    repo_id = require_hub_access(repo_id)
    with _explain_push_errors(repo_id):
        visibility = _visibility(repo_id, repo_type)
    if private and visibility == "public":
        raise InputError(_already_public(repo_id))
    destination = f"The {repo_type} will be pushed to {repo_id}"
    if visibility == "private":
        logger.info(f"{destination}, which is private. It exists, stays private, and is overwritten. {note}".strip())
    elif visibility == "public":
        logger.warning(f"{destination}, which is public. It exists, and is overwritten. {note}".strip())
    elif private:
        logger.info(f"{destination}, which is private. {note}".strip())
    else:
        logger.warning(f"{destination}, which is public. {note}".strip())


def push_folder(
    folder: PathLike,
    repo_id: str,
    *,
    repo_type: str = "model",
    private: bool = True,
    leave_out: Sequence[str] = (),
) -> str:
    """Upload a folder in one commit, and return the repository's address.

    Checkpoints and hidden files are left out. In what is uploaded, a local path is cut down to its last name.

    Args:
        folder: A saved model or an exported dataset.
        repo_id: `owner/name`, or `name` for your own account. It is created if it does not exist.
        repo_type: `"model"` or `"dataset"`.
        private: Whether a new repository is private. If so, one that exists and is public is refused.
        leave_out: Further files that must stay here.
    """
    reassurance = f" The files are still in {folder}."
    with _explain_push_errors(repo_id, reassurance):
        uploads = _uploads(Path(folder), leave_out)
        api = HfApi()
        repository = api.create_repo(repo_id, repo_type=repo_type, private=private, exist_ok=True)
        # Somebody may have made the repository, or made it public, in the hours since the push was announced.
        if private and _visibility(repository.repo_id, repo_type) == "public":
            raise InputError(_already_public(repository.repo_id) + reassurance)
        api.create_commit(repository.repo_id, uploads, repo_type=repo_type, commit_message="Upload with hf_lld")
    return str(repository)


def _uploads(folder: Path, leave_out: Sequence[str]) -> list[CommitOperationAdd]:
    """Return an upload for each file of the folder that may be pushed, with any local paths in it cut short."""
    all_names = [file.relative_to(folder).as_posix() for file in sorted(folder.rglob("*")) if file.is_file()]
    names = filter_repo_objects(all_names, ignore_patterns=[*_NOT_PUSHED, *leave_out])
    files = {name: folder / name for name in names}
    rewritten = without_local_paths(files.values())
    return [CommitOperationAdd(name, rewritten.get(file, file)) for name, file in files.items()]


def _visibility(repo_id: str, repo_type: str) -> Literal["private", "public", "new"]:
    """Ask the Hub whether a repository is private or public. One that it does not show to this user is "new"."""
    try:
        is_private = HfApi().repo_info(repo_id, repo_type=repo_type).private
    except errors.HfHubHTTPError as error:
        if _status(error) in (401, 404):
            return "new"
        raise
    return "private" if is_private else "public"


def _already_public(repo_id: str) -> str:
    """Return the error for a private push to a repository that is public already."""
    return (
        f"{repo_id} exists and is public, and a push does not change that. "
        "Make it private on the Hub, push under a new name, or add --no-private to publish there."
    )


def _may_write(scopes: list[dict], repo_id: str) -> bool:
    """Return whether some scope of a fine-grained token may allow writing to the repository or its owner."""
    targets = {repo_id.lower(), repo_id.partition("/")[0].lower()}
    for scope in scopes:
        if "repo.write" not in scope.get("permissions", []):
            continue
        entity = scope.get("entity", {})
        # Of a scope that is not a named account or repository, only the push itself can tell.
        is_named = entity.get("type") in ("user", "org", "model", "dataset", "space") and "name" in entity
        if not is_named or entity["name"].lower() in targets:
            return True
    return False


@contextmanager
def _explain_push_errors(repo_id: str, reassurance: str = "") -> Iterator[None]:
    """Turn a failure in the block into a one-line `InputError` about pushing, which ends with `reassurance`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, errors.HFValidationError):
            problem = "it is not a valid name. Use owner/name, with letters, digits, '-', '_' and '.'"
        elif _status(error) in (401, 403):
            problem = f"the Hub refused your token. {_LOG_IN} to a token that may write there"
        elif _is_unreachable(error):
            problem = "the Hub cannot be reached. Check the connection and HF_HUB_OFFLINE"
        else:
            problem = _summary(error)
        raise InputError(f"Cannot push to {repo_id}: {problem}.{reassurance}") from error


def _load_problem(name: str, error: BaseException) -> str:
    """Return one line that says why the model `name`, a path or an id on the Hub, failed to load, and what to do."""
    path = Path(name)
    if path.is_file():
        return f"{name} is a file, not a model. Name the model's folder."
    if path.is_dir():
        if not (path / "config.json").is_file() and not (path / "modules.json").is_file():
            return f"{name} is not a saved model: it has no config.json. Name the folder that training wrote."
        state = "is damaged" if _is_caused_by(error, *_DAMAGE) else "cannot be loaded"
        return f"The model in {name} {state} ({_summary(error)}). Copy it again, or train it again."
    if _is_caused_by(error, errors.GatedRepoError):
        return f"The model {name} is gated. Accept its terms on the Hub. {_LOG_IN}."
    if _is_caused_by(error, errors.RepositoryNotFoundError, errors.HFValidationError) or not _could_be_repo_id(name):
        return f"{name} is neither a folder nor a model on the Hub. Check the name, or log in if it is private."
    # The library reports a refusal as it does a lost connection, as a file that is not in the cache.
    if _status(error) in (401, 403):
        return f"The Hub refused access to {name} ({_status(error)}). {_LOG_IN} to a token that may read it."
    if _is_unreachable(error):
        return (
            f"{name} is not a folder or a cached model, and the Hub cannot be reached. Check the name and connection."
        )
    if _is_caused_by(error, *_DAMAGE):
        return f"The cached copy of {name} is damaged ({_summary(error)}). Remove it with `hf cache rm model/{name}`."
    return f"Cannot load the model {name} ({_summary(error)}). Check the name, or choose another model."


def _is_caused_by(error: BaseException, *kinds: type[BaseException]) -> bool:
    """Return whether an error, or any that led to it, is of one of these kinds."""
    return any(isinstance(cause, kinds) for cause in causes(error))


def _could_be_repo_id(name: str) -> bool:
    """Return whether a name is a valid id for a repository on the Hub."""
    try:
        validate_repo_id(name)
    except errors.HFValidationError:
        return False
    return True


def _status(error: BaseException) -> int | None:
    """Return the HTTP status of the first response behind an error or its causes, or `None` if there was none."""
    statuses = (getattr(getattr(cause, "response", None), "status_code", None) for cause in causes(error))
    return next(filter(None, statuses), None)


def _is_unreachable(error: BaseException) -> bool:
    """Return whether an error came from a failed connection, a timeout or a fault of the server."""
    # Errors are known by name, because which HTTP library raises depends on the release of huggingface_hub.
    kinds = {kind.__name__ for cause in causes(error) for kind in type(cause).__mro__}
    network = {"ConnectionError", "TransportError", "TimeoutError", "LocalEntryNotFoundError"}
    return bool(kinds & network) or (_status(error) or 0) >= 500


def _summary(error: BaseException) -> str:
    """Return the first sentence of an error's message, cut to 300 characters, or the error's type if it has none."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[0].split(". ")[0][:300].rstrip(".")
