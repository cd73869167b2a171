import codecs
import gzip
import tracemalloc

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hf_lld.errors import InputError
from hf_lld.io import decoding
from hf_lld.io.decoding import decode, read_text

TEXT = "text,label\nThe café was very good – “so” they said…,pos\n"


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        gzip.compress(TEXT.encode("utf-16"), mtime=0),
    ],
    ids=lambda content: content[:6].hex(),
)
def test_common_encodings_need_no_option(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert read_text(tmp_path / "file") == TEXT


def test_a_guess_of_windows_1252_shows_a_word_to_check(caplog):
    decode(TEXT.encode("cp1252"), "file")
    assert "'café'" in caplog.text and "--encoding" in caplog.text


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1254", "Siparişim gelmedi, lütfen yardım edin"),
        ("cp1257", "Mano užsakymas neatvyko, prašau padėti"),
        ("cp1257", "Mans pasūtījums nav pienācis, lūdzu palīdziet"),
        ("cp1250", "Moje zamówienie nie dotarło, proszę o pomoc"),
        ("cp1252", "Le colis était abîmé à l'arrivée, ça m'a déçu"),
        ("cp1251", "очень хорошо"),
        ("shift_jis", "とても良い映画"),
        ("gbk", "这部电影很好"),
    ],
)
def test_each_language_is_read_in_its_own_code_page(encoding, words):
    text = f'text,label\n"{words}",pos\n'
    assert decode(text.encode(encoding), "file") == text


def test_what_cannot_be_told_is_refused_until_it_is_named():
    content = b"a,b\n\xf0,\xfe\n"
    with pytest.raises(InputError, match=r"Cannot tell how file is encoded.*--encoding"):
        decode(content, "file")
    assert decode(content, "file", "cp1254") == "a,b\nğ,ş\n"


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
@example("text,label\n\x1b[31ma\x1b[0m,b\n")
@example("TNFα ± IL-1β (5 μM),1\n")
@example("a\0\0\0\0,b")
@example('text\n<meta charset="windows-1252"> café')
@example("plain words\n" * 30_000 + "é")
def test_valid_utf8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode(), "file") == text


def test_a_file_of_two_encodings_is_refused():
    with pytest.raises(InputError, match="Cannot tell how"):
        decode(TEXT.encode() + b"caf\xe9,neg\n", "file")


def test_a_mark_outranks_the_option():
    assert decode(TEXT.encode("utf-8-sig"), "file", "cp1251") == TEXT


@pytest.mark.parametrize("encoding", ["klingon", "zip", "ascii"])
def test_a_wrong_encoding_is_named(encoding):
    with pytest.raises(InputError, match=f"Cannot read file as {encoding}"):
        decode(TEXT.encode(), "file", encoding)


def test_truncated_gzip(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(TEXT.encode())[:-10])
    with pytest.raises(InputError, match="file is complete"):
        read_text(tmp_path / "a.gz")


def test_the_size_limit_applies_after_unpacking_and_before_memory_is_taken(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_FILE_BYTES", 20_000_000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a" * 20_000_001))
    tracemalloc.start()
    with pytest.raises(InputError, match="once unpacked, holds more than the limit of 20,000,000 bytes"):
        read_text(tmp_path / "a.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8_000_000


def test_a_file_over_the_limit_is_not_opened(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_FILE_BYTES", 1000)
    monkeypatch.setattr(decoding, "open", lambda *_: pytest.fail("opened"), raising=False)
    (tmp_path / "a.csv").write_bytes(b"a" * 1001)
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read_text(tmp_path / "a.csv")
