import json

import pytest

from hf_lld.io.local_paths import without_local_paths
from hf_lld.wording import markdown_text


@pytest.mark.parametrize(
    ("setting", "uploaded"),
    [
        ("/home/ann/acme/base", "base"),
        ("/home/ann/_acme_ [é]/base/", "base"),
        ("~/acme/base", "base"),
        ("C:\\Users\\ann\\base", "base"),
        ("clients/acme", "acme"),
        ("./clients/acme", "acme"),
        ("/home/ann/base+/home/ann/base/reader", "base+reader"),
        ("intfloat/e5-small-v2+/home/ann/reader", "intfloat/e5-small-v2+reader"),
    ],
)
def test_a_path_is_cut_to_its_last_name_in_the_settings_and_the_card(tmp_path, monkeypatch, setting, uploaded):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clients" / "acme").mkdir(parents=True)
    metrics = tmp_path / "metrics.json"
    metrics.write_text(json.dumps({"settings": {"encoder": setting}}))
    card = tmp_path / "README.md"
    card.write_text(f"| encoder | {markdown_text(setting)} | `{setting}` |", encoding="utf-8")

    changed = without_local_paths([metrics, card])

    assert json.loads(changed[metrics]) == {"settings": {"encoder": uploaded}}
    assert changed[card].decode() == f"| encoder | {uploaded} | `{uploaded}` |"
    assert json.loads(metrics.read_text()) == {"settings": {"encoder": setting}}


def test_labels_tokens_and_hub_ids_that_look_like_paths_stay(tmp_path):
    labels = ["/people/person/nationality", "/usr/bin"]
    contents = {
        "config.json": {"id2label": dict(enumerate(labels)), "label2id": dict.fromkeys(labels, 0)},
        "metrics.json": {"model": "intfloat/e5-small-v2", "labels": labels, "test_classes": [{"label": labels[0]}]},
        "tokenizer.json": {"model": {"vocab": [["/usr/bin", -1.0]]}},
        "tokenizer_config.json": {"sep_token": "/sep", "source": "https://example.org/a/b", "separator": "/"},
    }
    for name, content in contents.items():
        (tmp_path / name).write_text(json.dumps(content))
    assert without_local_paths(tmp_path.iterdir()) == {}
