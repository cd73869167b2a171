import json
from pathlib import Path

import numpy as np
import pytest

from hf_lld import audit_labels
from hf_lld.audit import encoders
from hf_lld.audit.api import audit_again
from hf_lld.audit.encoders import can_read, model_for
from hf_lld.audit.options import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from tests.clusters import rule_labelled

GERMAN = ["Wo bleibt das Paket, das ich bestellt habe?", "Die Lieferung kam beschädigt an und ich möchte mein Geld."]
CHINESE = ["我订购的包裹在哪里？", "这个产品的质量非常好，我很满意。"]
YORUBA = ["Àwọn ọmọ ilé ẹ̀kọ́ ti padà sí ilé lẹ́yìn ìsinmi", "Ìjọba ìpínlẹ̀ Èkó kéde òfin tuntun fún àwọn awakọ̀"]
# The identifier does not know Lower Sorbian, and takes it for Polish.
SORBIAN = ["Pšosym zapódajśo swójo gronidło hyšći raz, aby mógli pókšacowaś.", "Wužywaŕske mě jo južo pśedane."]
ENGLISH = {
    "prose": ["Where is the parcel that I ordered?", "Parcel delivery delayed, refund requested"],
    "messages": ["lol u comin 2nite?? txt me l8r", "@sam_99 omg sooo good #win http://t.co/x1Yz", "Ok lar... c u"],
    "logs": ["2024-03-01 12:00:03 WARN sshd[221]: auth failure uid=0 rhost=10.0.0.7", "GET /api/v2/items 503 12ms"],
    "code": ["for (int i = 0; i < n; i++) { buf[i] ^= key; }", "df.groupby('id').agg(np.mean)", "x = foo(y)"],
    "short": ["refund", "ok", "no", "pizza", "42", "", "👍"],
}


@pytest.mark.parametrize("texts", ENGLISH.values(), ids=ENGLISH)
def test_english_of_any_kind_stays_english(texts):
    assert model_for(texts) == DEFAULT_ENCODER
    assert can_read(DEFAULT_ENCODER, texts) and can_read("someone/unknown", texts)


@pytest.mark.parametrize("texts", [GERMAN, CHINESE, YORUBA, CHINESE + ENGLISH["prose"]])
def test_other_languages_get_the_multilingual_model(texts):
    assert model_for(texts) == MULTILINGUAL_ENCODER
    assert not can_read(DEFAULT_ENCODER, texts) and can_read(None, texts)


def test_a_few_foreign_rows_change_nothing():
    assert model_for(ENGLISH["logs"] * 10 + GERMAN) == DEFAULT_ENCODER


@pytest.mark.hub
def test_an_encoder_reads_the_languages_that_it_and_its_tokenizer_know(hub_model, monkeypatch):
    name = hub_model(MULTILINGUAL_ENCODER)
    assert [can_read(name, texts) for texts in (GERMAN + CHINESE, YORUBA, SORBIAN)] == [True, False, False]
    monkeypatch.setattr(encoders, "LANGUAGES", {})
    assert not can_read(name, YORUBA)
    assert not any(can_read(hub_model(DEFAULT_ENCODER), texts) for texts in (GERMAN, ["ฉันสั่งพัสดุไปเมื่อวานนี้"]))


def test_a_download_is_named_once_before_it_starts(monkeypatch, caplog):
    monkeypatch.setattr(encoders, "try_to_load_from_cache", lambda *_: None)
    encoders._announce.cache_clear()
    assert model_for(GERMAN) == model_for(CHINESE)
    assert caplog.text.count(f"Downloading {MULTILINGUAL_ENCODER} (480 MB)") == 1


def test_an_encoder_that_cannot_read_corrects_nothing_unless_shares_are_given(monkeypatch, caplog):
    vectors, labels, truth = rule_labelled(rows=600)
    monkeypatch.setattr("hf_lld.audit.evidence.evidence.embed_texts", lambda texts, *_: vectors[: len(texts)])
    words = ["".join(letters) for letters in np.random.default_rng(0).choice(list("aeinrst"), (600, 6))]
    english, german = ([f"{text} {word}" for word in words] for text in (ENGLISH["prose"][0], GERMAN[0]))
    assert np.mean(audit_labels(english, labels, errors="guess").suggested == truth) > 0.9

    audit = audit_labels(german, labels, encoder=DEFAULT_ENCODER, errors="guess")
    audit_again(audit, np.arange(100))
    is_wrong, checks = labels != truth, [check["name"] for check in audit.summary["decision"]]
    assert not audit.flagged.any() and is_wrong[np.argsort(-audit.scores)[:100]].mean() > 1.5 * is_wrong.mean()
    assert checks[-1] == "readable" and "rows_per_class" not in checks
    assert caplog.text.count("does not seem to know the texts' language") == 1
    told = audit_labels(german, labels, encoder=DEFAULT_ENCODER, class_shares="equal")
    assert np.mean(told.suggested == truth) > 0.9


def test_the_summary_and_the_commands_name_what_auto_stood_for(monkeypatch, tmp_path):
    monkeypatch.setattr("hf_lld.audit.evidence.evidence.embed_texts", lambda texts, *_: np.eye(len(texts), 4))
    audit_labels([f"{YORUBA[row % 2]} {row}" for row in range(20)], [0, 1] * 10).save(tmp_path, source="data.csv")
    assert json.loads(Path(tmp_path, "summary.json").read_bytes())["encoder"] == MULTILINGUAL_ENCODER
    assert f"--encoder {MULTILINGUAL_ENCODER}" in Path(tmp_path, "report.html").read_text(encoding="utf-8")
