"""What a sentence encoder's files say, read without the seconds that importing sentence-transformers takes."""

import json
import re
from contextlib import suppress
from pathlib import Path

from huggingface_hub import get_cached_repo_tree, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import CachedRepoTreeNotFoundError, EntryNotFoundError

from hf_lld.errors import InputError
from hf_lld.features.cache import model_identity
from hf_lld.io.hub import is_no_such_file

# E5 models were trained with this prefix on every text, and most of their repositories do not declare it. The pattern
# takes an id, a folder, or a snapshot in the Hub's cache. The instruction-tuned ones want another prompt.
E5_NAME = re.compile(
    r"(^|[/\\_]|--)(multilingual-)?e5-(small|base|large)(?![a-z]|[^/\\]*instruct)[^/\\]*([/\\]snapshots[/\\]\w+)?[/\\]*$",
    re.IGNORECASE,
)
E5_PREFIX = "query: "
OPTIONAL_SETTINGS = ("sentence_bert_config.json", "config_sentence_transformers.json", "tokenizer_config.json")


class EncoderFiles:
    """The files of a folder, or of one commit on the Hub.

    Attributes:
        name: The folder, or the whole id. As in sentence-transformers, that owner may be left out.
        identity: Changes when the weights do.
        modules: The type of each module, by its folder.
        unknown: The files that are not cached, and of which the Hub could not be asked.
    """

    def __init__(self, name: str) -> None:
        self.name, self.identity = _resolved(name)
        self.unknown: set[str] = set()
        self.modules = {module["path"]: module["type"].rpartition(".")[2] for module in self.settings("modules.json")}
        # sentence-transformers would take a file that is out of reach for one that is not there.
        self._pooling = [f"{folder}/config.json" for folder, kind in self.modules.items() if kind == "Pooling"]
        for file in (*self._pooling, *OPTIONAL_SETTINGS):
            self.path(file)

    def path(self, file: str) -> Path | None:
        """Return where a file lies, once it is downloaded, or `None` if the model has none of that name."""
        if Path(self.name).is_dir():
            path = Path(self.name, file)
            return path if path.is_file() else None
        commit = self.identity.rpartition("@")[2]
        with suppress(CachedRepoTreeNotFoundError):
            if file not in {entry.path for entry in get_cached_repo_tree(self.name, revision=commit)}:
                return None
        try:
            # The cache also remembers that a file is missing.
            found = try_to_load_from_cache(self.name, file, revision=commit)
            found = found or hf_hub_download(self.name, file, revision=commit)
        except EntryNotFoundError as error:
            if not is_no_such_file(error):
                self.unknown.add(file)
            return None
        return Path(found) if isinstance(found, str) else None

    def require_modules(self) -> None:
        """Raise `InputError` if the files that say how vectors are pooled and normalised are out of reach."""
        lacking = sorted(self.unknown & {"modules.json", *self._pooling})
        if lacking:
            raise InputError(
                f"{lacking[0]} of {self.name} is not cached, and the Hub cannot be reached. Go online once."
            )

    def settings(self, file: str) -> dict:
        """Return the content of a JSON file, or an empty dictionary if the model has no such file."""
        path = self.path(file)
        return json.loads(path.read_bytes()) if path else {}

    def has_half_precision(self) -> bool:
        """Say whether the model was saved in 16 bits."""
        config = self.settings("config.json")
        return (config.get("dtype") or config.get("torch_dtype")) in ("float16", "bfloat16")

    def default_prompt(self) -> str:
        """Return what sentence-transformers puts before each text unless it is given another prompt."""
        config = self.settings("config_sentence_transformers.json")
        return config.get("prompts", {}).get(config.get("default_prompt_name")) or ""

    def task_prompt(self) -> str:
        """Return the prompt for classifying, or else that for queries if documents have one too, or else a blank."""
        prompts = self.settings("config_sentence_transformers.json").get("prompts", {})
        prompts = {name.lower(): prompt for name, prompt in prompts.items() if prompt}
        if "classification" in prompts:
            return prompts["classification"]
        has_document_prompt = "document" in prompts or "passage" in prompts
        return prompts.get("query", "") if has_document_prompt else ""


def undeclared_prompt(name: str) -> str:
    """Return the prompt that a model of this name needs and does not declare, or a blank."""
    return E5_PREFIX if E5_NAME.search(name) else ""


def _resolved(name: str) -> tuple[str, str]:
    """Return a model's whole name and its identity. Without an owner, it is first sought in sentence-transformers."""
    if "/" not in name and not Path(name).exists():
        with suppress(OSError, ValueError):
            return f"sentence-transformers/{name}", model_identity(f"sentence-transformers/{name}")
    return name, model_identity(name)
