import gzip
import struct

import numpy as np
import pytest
from transformers import BertConfig, BertModel, BertTokenizer

from hf_lld.errors import InputError
from hf_lld.textcnn.building import build_textcnn
from hf_lld.textcnn.word_vectors import load_word_vectors

ENTRIES = {"Film": [9, 9, 9], "film": [1, 2, 3], "Paris": [0.5, -1, 0], "PARIS": [8, 8, 8], "café": [4, 5, 6]}
GLOVE = "".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in ENTRIES.items()).encode()
BINARY = [word.encode() + b" " + struct.pack("<3f", *vector) for word, vector in ENTRIES.items()]
FILES = {
    "glove": GLOVE + b"absent for real 7 7 7\n",
    "word2vec text": b"5 3\r\n" + GLOVE.replace(b"\n", b" \r\n"),
    "word2vec binary": b"5 3\n" + b"\n".join(BINARY),
    "word2vec binary without newlines": b"5 3\n" + b"".join(BINARY),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", FILES)
def test_every_file_format_gives_the_same_vectors(tmp_path, kind, pack):
    (tmp_path / "vectors").write_bytes(pack(FILES[kind]))
    vectors, found = load_word_vectors(tmp_path / "vectors", ["café", "absent", "film", "paris"])
    assert vectors.tolist() == [[4, 5, 6], [0, 0, 0], [1, 2, 3], [0.5, -1, 0]]
    assert found.tolist() == [True, False, True, True]


@pytest.mark.parametrize(
    "content",
    [b"", b"text,label\nhello,1\n", FILES["word2vec binary"][:-3], b"a 1 2\nfilm 1\n", b"film nan 1\n", b"\x1f\x8bno"],
)
def test_a_broken_file_is_refused(tmp_path, content):
    (tmp_path / "vectors.bin").write_bytes(content)
    with pytest.raises(InputError, match="Cannot read word vectors"):
        load_word_vectors(tmp_path / "vectors.bin", ["film"])


def test_a_missing_file_and_a_folder_without_a_model_are_refused(tmp_path):
    with pytest.raises(InputError, match="no word vector file"):
        load_word_vectors(tmp_path / "glove.txt", ["film"])
    with pytest.raises(InputError, match="not a saved model"):
        load_word_vectors(tmp_path, ["film"])


def test_a_model_gives_the_mean_of_a_words_pieces(tmp_path):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "film", "##s"]
    BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(tmp_path)
    sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
    model = BertModel(BertConfig(vocab_size=len(tokens), **sizes))
    model.save_pretrained(tmp_path)
    table = model.embeddings.word_embeddings.weight.detach().numpy()

    vectors, found = load_word_vectors(tmp_path, ["films", "absent", "film"])
    np.testing.assert_allclose(vectors, [(table[5] + table[6]) / 2, np.zeros(4), table[5]])
    assert found.tolist() == [True, False, True]


def test_building_copies_known_vectors_and_matches_their_spread_for_the_rest(tmp_path):
    (tmp_path / "glove.txt").write_bytes(GLOVE)
    texts = ["Film café", " ".join(map(str, range(500)))]
    model, tokenizer = build_textcnn(texts, ["no", "yes"], word_vectors=tmp_path / "glove.txt")
    table = model.embeddings.weight.detach()

    assert table[tokenizer("film café unseen")["input_ids"]].tolist() == [[1, 2, 3], [4, 5, 6], [0, 0, 0]]
    assert table[tokenizer(texts[1])["input_ids"]].std() == pytest.approx(np.std([1, 2, 3, 4, 5, 6]), rel=0.05)
    assert model.config.id2label == {0: "no", 1: "yes"}


def test_building_refuses_useless_vectors_and_a_single_class(tmp_path):
    (tmp_path / "glove.txt").write_bytes(GLOVE)
    with pytest.raises(InputError, match="none of the texts' words"):
        build_textcnn(["привет"], ["no", "yes"], word_vectors=tmp_path / "glove.txt")
    with pytest.raises(InputError, match="two or more"):
        build_textcnn(["film"], ["yes"])
