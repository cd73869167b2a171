import pytest
import torch

from hf_lld.textcnn.building import build_textcnn


@pytest.fixture
def texts():
    return ["A fine film, well acted.", "Dull.", "", "It isn't good at all, and it's far too long!", "fine fine fine"]


@pytest.fixture
def tiny_textcnn(texts):
    """A function that builds a small model and its tokenizer, with weights large enough to tell texts apart."""

    def build(**options):
        torch.manual_seed(0)
        model, tokenizer = build_textcnn(texts, ["bad", "good", "mixed"], embedding_size=8, num_filters=6, **options)
        for parameter in [*model.convolutions.parameters(), *model.classifier.parameters()]:
            parameter.data.normal_(std=0.5)
        return model.eval(), tokenizer

    return build
