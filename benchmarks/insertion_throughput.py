"""Insertion questions a second on a GPU, with frozen models of the real shapes and random weights."""

import random
import tempfile
import time
from itertools import product
from pathlib import Path
from string import ascii_lowercase

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, PreTrainedTokenizerFast, pipeline

from benchmarks.support.runner import grid
from benchmarks.support.tables import single, table
from hf_lld.insertion.registration import InsertGNNConfig, InsertGNNForSentenceInsertion, InsertionProcessor
from hf_lld.reproduce.runs import Run

WORDS = ["".join(letters) for letters in product(ascii_lowercase, repeat=2)]
SENTENCE_TOKENS = 27
# By the batch size.
QUESTIONS = {1: 64, 256: 512}
# Those of all-MiniLM-L6-v2, SmolLM2-135M and albert-base-v2: the type, vocabulary, width, inner width, layers, heads.
SHAPES = {
    "encoder": ("bert", 30_522, 384, 1536, 6, 12),
    "language_model": ("llama", 49_152, 576, 1536, 30, 9),
    "order_model": ("albert", 30_000, 768, 3072, 12, 12),
}
SIZE_NAMES = ("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
PLANS = grid(device=["cuda"], precision=["float32", "float16"], batch_size=QUESTIONS)


def save_random_models(folder: Path) -> dict[str, str]:
    vocabulary = ["<s>", "</s>", "<pad>", "<unk>", ".", *WORDS, *map(str.title, WORDS)]
    core = Tokenizer(models.WordLevel({word: index for index, word in enumerate(vocabulary)}, unk_token="<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    special = {"bos_token": "<s>", "cls_token": "<s>", "eos_token": "</s>", "sep_token": "</s>", "pad_token": "<pad>"}
    for name, (kind, *sizes) in SHAPES.items():
        settings = dict(zip(SIZE_NAMES, sizes, strict=True))
        if kind == "llama":
            model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, num_key_value_heads=3, **settings))
        else:
            model = AutoModel.from_config(AutoConfig.for_model(kind, **settings))
        model.save_pretrained(folder / name)
        PreTrainedTokenizerFast(tokenizer_object=core, **special).save_pretrained(folder / name)
    return {name: str(folder / name) for name in SHAPES}


def random_question(generator: random.Random) -> dict[str, str]:
    """Six sentences and four slots, like a TOEFL question."""
    sentence, *others = (" ".join(generator.choices(WORDS, k=SENTENCE_TOKENS - 1)).capitalize() + "." for _ in range(6))
    return {"context": " ■ ".join(others), "sentence": sentence}


def run(device: str, precision: str, batch_size: int) -> Run:
    torch.manual_seed(0)
    generator = random.Random(0)
    counts = (batch_size + 2, QUESTIONS[batch_size])
    warm_up, questions = ([random_question(generator) for _ in range(count)] for count in counts)
    with tempfile.TemporaryDirectory() as folder:
        config = InsertGNNConfig.from_preset("fast", **save_random_models(Path(folder)))
        insert = pipeline("sentence-insertion", InsertGNNForSentenceInsertion(config), device=device)
        insert.inserter.processor = InsertionProcessor(config, device, cache=False, dtype=getattr(torch, precision))
        insert(warm_up, batch_size=batch_size)
        started = time.perf_counter()
        insert(questions, batch_size=batch_size)
        return {"questions_per_second": round(len(questions) / (time.perf_counter() - started), 1)}


def throughput_table(runs: list[Run]) -> str:
    labels = {"Hardware": "{hardware}", "Precision": "{precision}", "`batch_size`": "{batch_size}"}
    return table(runs, labels, {"Questions a second": single("{questions_per_second}")})
