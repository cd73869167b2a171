import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

# Tiny models gain nothing from threads, and parallel test workers would fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
# Accelerate imports DeepSpeed wherever it is installed, which would print a warning on finding no GPU.
os.environ.setdefault("DS_ACCELERATOR", "cpu")
# With this limit no CPU chooses bfloat16, so that results do not depend on the processor. Its own tests force it.
os.environ.setdefault("ONEDNN_MAX_CPU_ISA", "AVX512_CORE_VNNI")

# A shell starts its background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

pytest_plugins = ["tests.insertion.fixtures"]

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_collection_finish():
    # Every full collection would walk the imported libraries' objects again, and Trainer asks for many.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_LLD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def full_precision(monkeypatch):
    """Turn rounding off on a GPU too, for a test that compares with a stock model in float32."""
    monkeypatch.setenv("HF_LLD_FULL_PRECISION", "1")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real corpora, which may not be redistributed and so is not in the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real corpora are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def hub_model():
    """A function that returns a model's id once its config has downloaded. Offline it skips the test, except in CI."""

    def require(name):
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(name, "config.json")
        except Exception as error:
            if os.environ.get("CI"):
                raise
            pytest.skip(f"{name} cannot be downloaded: {type(error).__name__}")
        return name

    return require
