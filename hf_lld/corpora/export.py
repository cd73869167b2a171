"""Exporting a corpus as Parquet files with a card, which plain `datasets.load_dataset` reads."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datasets import Dataset

from hf_lld.corpora.cards import dataset_card
from hf_lld.corpora.loading import load_dataset
from hf_lld.io.storage import PathLike, atomic_files, require_unused_folder, write_text
from hf_lld.labels.noise import add_label_noise, require_noise_rate


def export_corpus(
    name: str, folder: PathLike, noise_rates: Sequence[float] = (), seed: int = 0, **options: Any
) -> None:
    """Write the config `clean`, which is the default, and a config `noise_RATE` for each of `noise_rates`."""
    require_unused_folder(folder)
    for rate in noise_rates:
        require_noise_rate(rate)
    clean = load_dataset(name, seed=seed, **options)
    configs = {"clean": clean} | {f"noise_{rate:g}": add_label_noise(clean, rate, seed=seed) for rate in noise_rates}
    # A local path means nothing to the card's readers.
    shown = {option: Path(value).name if option == "source" else value for option, value in options.items()}

    # The data comes after its card, without which `datasets` would mix the configs.
    with atomic_files(folder, last="data") as staging:
        files = {
            config: {str(split): _write(rows, staging, f"data/{config}/{split}") for split, rows in splits.items()}
            for config, splits in configs.items()
        }
        write_text(staging / "README.md", dataset_card(name, configs, files, {"seed": seed, **shown}))


def _write(rows: Dataset, root: Path, stem: str) -> str:
    path = root / f"{stem}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    rows.to_parquet(path)
    # `datasets` keys its cache by names, so a name that follows the content keeps it from serving an older export.
    with path.open("rb") as file:
        name = f"{stem}-{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}.parquet"
    path.rename(root / name)
    return name
