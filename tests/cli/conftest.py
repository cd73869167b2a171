import pytest

from tests.cli.commands import NAMES, write_csv
from tests.tiny import flipped, tiny_bert, tiny_tokenizer, topic_texts


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    texts, truth = topic_texts(300, classes=3)
    labelled = [(text, NAMES[label]) for text, label in zip(texts, flipped(truth, 0.2), strict=True)]
    write_csv(folder / "train.csv", ["text", "label"], [*labelled, ("w1 w2", ""), ("w3 w4", "-1")])
    texts, truth = topic_texts(60, classes=3, seed=1)
    write_csv(
        folder / "test.csv", ["id", "text", "label"], zip(range(60), texts, [NAMES[n] for n in truth], strict=True)
    )
    tiny_bert(num_labels=5, dropout=0.1).save_pretrained(folder / "base")
    tiny_tokenizer().save_pretrained(folder / "base")
    tiny_bert().save_pretrained(folder / "no dropout")
    tiny_tokenizer().save_pretrained(folder / "no dropout")
    return folder
