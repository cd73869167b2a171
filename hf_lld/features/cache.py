"""Features from frozen models: computed once, resumable after a kill, and shared out among processes."""

import hashlib
import json
import logging
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from tqdm.auto import tqdm

from hf_lld.distributed import gather_from_all, is_main_process, rank_and_world_size
from hf_lld.io.storage import atomic_path, cache_folder

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
KEY_BYTES = 16
# Roughly how many rounded features take as long to compute as an exact one.
SPEED_UP = 3


def cached_features(
    items: Sequence[str],
    compute: Callable[[list[str]], Sequence[np.ndarray]],
    *,
    recipe: Mapping[str, object],
    substitutes: Sequence[Mapping[str, object]] = (),
    chunk_size: int = 512,
    description: str = "Encoding",
) -> list[np.ndarray]:
    """Return `compute`'s array for each item, computing only those that no earlier run has stored.

    Within `sharing_work` the processes of a launch split the work, and must all call this with the same items.

    Args:
        items: What to compute features of. Equal items are computed once.
        compute: Maps items to one `(rows, width)` array each. `rows` may vary from item to item; `width` may not.
        recipe: JSON values naming all else that the features depend on, the model's identity included.
        substitutes: Other recipes, whose stored features will do for items that `recipe` has none for.
        chunk_size: How many items are computed between two saves.
        description: The progress bar's title.
    """
    folder = _folder(recipe)
    keys = [_digest(item) for item in items]
    item_of = dict(zip(keys, items, strict=True))
    features: dict[bytes, np.ndarray] = {}
    for source in (*map(_folder, substitutes), folder):
        features.update(_stored_features(source, item_of))

    rank, world_size = rank_and_world_size()
    # Machines do not share a cache, so they first agree on what any of them lacks.
    missing = set().union(*gather_from_all(item_of.keys() - features.keys()))
    # Items of like length waste less on padding, and dealing them in turn balances the processes.
    pending = sorted(missing, key=lambda key: (-len(item_of[key]), key))

    round_size = chunk_size * world_size
    quiet = len(pending) <= chunk_size or not is_main_process()
    with tqdm(total=len(pending), desc=description, disable=quiet, leave=False) as progress:
        for start in range(0, len(pending), round_size):
            this_round = pending[start : start + round_size]
            share = this_round[rank::world_size]
            computed = dict(zip(share, compute([item_of[key] for key in share]), strict=True)) if share else {}
            _store_features(folder, computed)
            for part in gather_from_all(computed):
                features.update(part)
            progress.update(len(this_round))
    return [features[key] for key in keys]


def count_missing(items: Sequence[str], recipe: Mapping[str, object]) -> int:
    """Return how many distinct items this process's cache lacks."""
    item_of = {_digest(item): item for item in items}
    return len(item_of.keys() - {key for key, _ in _stored_features(_folder(recipe), item_of)})


def is_quicker_in_full(items: Sequence[str], exact: Mapping[str, object], rounded: Mapping[str, object]) -> bool:
    """Say whether the cache holds so many features of the `exact` recipe that completing those is no slower.

    Within `sharing_work` all the processes of a launch must call this together, and get one answer.
    """
    missing = [count_missing(items, exact), count_missing(items, rounded)]
    missing_exact, missing_rounded = np.sum(gather_from_all(missing), axis=0)
    return bool(SPEED_UP * missing_exact <= missing_rounded)


def model_identity(name_or_path: str) -> str:
    """Return a string for a `recipe` that changes when the model's weights do.

    It names a Hub commit, or the sizes and times of a folder's files.

    Raises:
        OSError: If the model is neither a folder, nor cached, nor to be found on the Hub.
    """
    folder = Path(name_or_path)
    if folder.is_dir():
        stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(folder.rglob("*"))]
        return f"{folder.resolve()}@{_digest(json.dumps(stamps)).hex()}"
    try:
        file = hf_hub_download(name_or_path, "config.json")
    except EntryNotFoundError:
        # Static sentence encoders have only this one.
        file = hf_hub_download(name_or_path, "modules.json")
    # The Hub's cache keeps each file in a folder named for its commit.
    return f"{name_or_path}@{Path(file).parent.name}"


def _folder(recipe: Mapping[str, object]) -> Path:
    name = _digest(json.dumps({"format_version": FORMAT_VERSION, **recipe}, sort_keys=True)).hex()
    return cache_folder() / "features" / name


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=KEY_BYTES).digest()


def _stored_features(folder: Path, wanted: Mapping[bytes, str]) -> Iterator[tuple[bytes, np.ndarray]]:
    """Yield the key and the features of each `wanted` item that a recipe's folder holds."""
    for path in sorted(folder.glob("*.safetensors")):
        try:
            with safe_open(path, framework="numpy") as shard:
                keys = [key.tobytes() for key in shard.get_tensor("keys")]
                hits = [position for position, key in enumerate(keys) if key in wanted]
                if hits:
                    values = shard.get_tensor("values")
                    offsets = shard.get_tensor("offsets")
                    yield from ((keys[hit], values[offsets[hit] : offsets[hit + 1]]) for hit in hits)
        except (SafetensorError, OSError):
            logger.debug("Ignoring the damaged cache file %s; its items are computed again.", path)


def _store_features(folder: Path, features: Mapping[bytes, np.ndarray]) -> None:
    """Add a file of features to a recipe's folder. A failure is only a warning, since the run can do without it."""
    if not features:
        return
    shard = {
        "keys": np.frombuffer(b"".join(features), dtype=np.uint8).reshape(-1, KEY_BYTES),
        "values": np.concatenate(list(features.values())),
        "offsets": np.cumsum([0, *map(len, features.values())]),
    }
    try:
        with atomic_path(folder / f"{uuid.uuid4().hex}.safetensors") as partial:
            partial.write_bytes(save(shard))
    except OSError as error:
        logger.warning("Features are not being cached (%s). Set HF_LLD_CACHE to a folder with room.", error)
