import codecs
import gzip

import pytest

from hf_lld.errors import InputError
from hf_lld.io import decoding
from hf_lld.io.decoding import decode, read_text

TEXT = "text,label\nA naïve café – “so” good…,pos\n"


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
    assert "'naïve'" in caplog.text and "--encoding" in caplog.text


@pytest.mark.parametrize(
    ("encoding", "words"), [("cp1251", "очень хорошо"), ("shift_jis", "とても良い映画"), ("gbk", "这部电影很好")]
)
def test_other_encodings_are_refused_until_named(encoding, words):
    text = f"text,label\n{words},pos\n"
    with pytest.raises(InputError, match="--encoding"):
        decode(text.encode(encoding), "file")
    assert decode(text.encode(encoding), "file", encoding) == text


def test_valid_utf8_is_never_taken_for_another_encoding():
    for text in ["text,label\n\x1b[31ma\x1b[0m,b\n", "a\x01b,c\n", "TNFα ± IL-1β (5 μM),1\n", "a\0\0\0\0,b"]:
        assert decode(text.encode(), "file") == text


def test_a_file_of_two_encodings_is_refused():
    with pytest.raises(InputError, match="not a text in UTF-8"):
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


def test_the_size_limit_applies_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_FILE_BYTES", 1000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a" * 1001))
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read_text(tmp_path / "a.gz")


def test_a_file_over_the_limit_is_not_opened(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_FILE_BYTES", 1000)
    monkeypatch.setattr(decoding, "open", lambda *_: pytest.fail("opened"), raising=False)
    (tmp_path / "a.csv").write_bytes(b"a" * 1001)
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read_text(tmp_path / "a.csv")
