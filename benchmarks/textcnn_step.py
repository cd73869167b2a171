"""CPU time of a TextCNN training step, beside the same network built from torch's convolution and Adadelta."""

import random
import statistics
import time
from collections.abc import Callable

import torch
from torch import nn

from benchmarks.support.data import clean_set
from benchmarks.support.tables import single, table
from hf_lld.reproduce.runs import Run
from hf_lld.textcnn.building import build_textcnn
from hf_lld.textcnn.settings import KIM_OPTIMIZER

BATCH_SIZE = 50
STEPS = 20
PLANS = [{"corpus": "mr"}]


class PlainTextCNN(nn.Module):
    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.embeddings = nn.Embedding(vocab_size, 300, padding_idx=0)
        self.convolutions = nn.ModuleList(nn.Conv1d(300, 100, width, padding=width - 1) for width in (3, 4, 5))
        self.classifier = nn.Sequential(nn.Dropout(0.5), nn.Linear(300, 2))

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        vectors = self.embeddings(input_ids).transpose(1, 2)
        return self.classifier(torch.cat([layer(vectors).max(dim=2).values for layer in self.convolutions], 1).relu())


def milliseconds_per_step(logits: Callable, optimizer: torch.optim.Optimizer, batches: list[torch.Tensor]) -> float:
    times = []
    for input_ids in batches:
        start = time.process_time()
        nn.functional.cross_entropy(logits(input_ids), torch.randint(2, (len(input_ids),))).backward()
        optimizer.step()
        optimizer.zero_grad()
        times.append(time.process_time() - start)
    return round(1000 * statistics.median(times), 1)


def run(corpus: str) -> Run:
    random.seed(0)
    torch.manual_seed(0)
    texts, _ = clean_set(corpus)
    model, tokenizer = build_textcnn(texts, ["0", "1"])
    batches = [
        tokenizer(random.sample(texts, BATCH_SIZE), padding=True, return_tensors="pt").input_ids for _ in range(STEPS)
    ]
    optimizer_class, settings = KIM_OPTIMIZER
    optimizer = optimizer_class(model.parameters(), **settings)
    plain = PlainTextCNN(len(tokenizer))
    return {
        "vocabulary": len(tokenizer),
        "batch_size": BATCH_SIZE,
        "torch": torch.__version__,
        "hf_lld_ms": milliseconds_per_step(lambda ids: model(ids).logits, optimizer, batches),
        "plain_torch_ms": milliseconds_per_step(plain, torch.optim.Adadelta(plain.parameters(), **settings), batches),
    }


def step_table(runs: list[Run]) -> str:
    cells = {
        "This model and optimizer": single("{hf_lld_ms:.0f} ms"),
        "`Conv1d` and `torch.optim.Adadelta`": single("{plain_torch_ms:.0f} ms"),
    }
    return table(runs, {"Batch": "{batch_size}", "Vocabulary": "{vocabulary:,}"}, cells)
