import numpy as np
import pytest

from hf_lld.features.cache import cached_features, model_identity


@pytest.fixture
def lookup(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_LLD_CACHE", str(tmp_path))

    def lookup(items, model="a", fail_at=None):
        """The items that had to be computed."""
        computed = []

        def compute(chunk):
            if fail_at in chunk:
                raise KeyboardInterrupt
            computed.extend(chunk)
            return [np.full((len(item), 2), ord(item[0])) for item in chunk]

        features = cached_features(items, compute, recipe={"model": model}, chunk_size=1)
        assert [array.tolist() for array in features] == [[[ord(item[0])] * 2] * len(item) for item in items]
        return sorted(computed)

    return lookup


def test_each_item_is_computed_once_for_each_recipe(lookup):
    assert lookup(["a", "bb", "a"]) == ["a", "bb"]
    assert lookup(["ccc", "bb"]) == ["ccc"]
    assert lookup(["bb"], model="b") == ["bb"]


def test_an_interrupted_run_resumes(lookup):
    with pytest.raises(KeyboardInterrupt):
        lookup(["a", "bb", "ccc"], fail_at="a")
    assert lookup(["a", "bb", "ccc"]) == ["a"]


def test_a_damaged_file_is_computed_again(lookup, tmp_path):
    lookup(["a"])
    [shard] = tmp_path.rglob("*.safetensors")
    shard.write_bytes(shard.read_bytes()[:-3])
    assert lookup(["a"]) == ["a"]


def test_a_changed_model_folder_has_a_new_identity(tmp_path):
    (tmp_path / "model.safetensors").write_text("old")
    before = model_identity(str(tmp_path))
    (tmp_path / "model.safetensors").write_text("newer")
    assert model_identity(str(tmp_path)) != before
