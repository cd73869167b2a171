"""Vectors from a frozen sentence-transformers model: for each text, or for each word in its sentence."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from tokenizers import Encoding, Tokenizer

from hf_lld.distributed import gather_from_all, loading_whole_models, process_device
from hf_lld.errors import InputError
from hf_lld.features.batching import of_equal_length
from hf_lld.features.cache import cached_features, count_missing, is_quicker_in_full
from hf_lld.features.encoder_files import EncoderFiles, undeclared_prompt
from hf_lld.io.hub import explain_load_errors, require_body_weights
from hf_lld.precision import product_dtype, wants_full_precision

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

    from hf_lld.features.int8_bert import Int8Bert, PlainBert

EXACT = "exact"
INT8 = "int8"
# These two are torch's own names.
FLOAT16 = "float16"
BFLOAT16 = "bfloat16"
# Others, such as T5 and Gemma, can overflow in float16.
HALF_PRECISION_MODELS = ("bert", "distilbert", "mpnet", "roberta", "xlm-roberta")
# A pass has this many tokens, by the type of device.
TOKEN_BUDGETS = {"cpu": 1_024, "cuda": 32_768}
USUAL_TOKEN_BUDGET = 8_192
# This many texts are encoded between two saves.
CHUNK_SIZES = {"cpu": 1_024}
USUAL_CHUNK_SIZE = 8_192
# This is an estimate, which spares tokenizing twice. English has about four, and Chinese three.
BYTES_PER_TOKEN = 3
# Longer texts are read in windows of this many tokens.
MAX_TOKENS = 256
SENTENCES_PER_SAVE = 2_048


def embed_texts(texts: Sequence[str], encoder: str, device: str | None = None) -> np.ndarray:
    """Encode one or more texts through the feature cache, and return a float32 array of shape `(texts, width)`.

    Raises:
        InputError: If the encoder cannot be loaded, or some of its weights are missing.
    """
    return TextEncoder(encoder, device).cached(texts)


class TextEncoder:
    """A sentence encoder, which is loaded when it is first needed.

    A plain BERT model runs in 8 bits on a CPU, and any other as `hf_lld.precision` says. Its switch turns off both.

    Args:
        name: A Hub id or a folder that sentence-transformers can load.
        device: Where it runs. By default, on this process's accelerator if there is one.
        stable: Give the vectors that models are trained on: always exact, and without a prompt for a task.
    """

    def __init__(self, name: str, device: str | None = None, *, stable: bool = False) -> None:
        self.name = name
        self.device = device or process_device()
        self.stable = stable
        self._device_type = self.device.partition(":")[0]
        self._loaded: dict[str, SentenceTransformer] = {}

    def __call__(self, texts: Sequence[str], precision: str | None = None) -> np.ndarray:
        """Encode without the cache, and return `(texts, width)`. The precision is by default the quickest."""
        precision = precision or self.precision
        prompt = self._prefix or self._files.default_prompt()
        if precision == INT8:
            return self.int8_model.encode([prompt + text for text in texts])
        model = self.model(precision)
        longest = model.max_seq_length or np.inf
        lengths = np.array([min(len((prompt + text).encode()) // BYTES_PER_TOKEN + 2, longest) for text in texts])
        batches = list(token_batches(lengths, TOKEN_BUDGETS.get(self._device_type, USUAL_TOKEN_BUDGET)))
        options = {"prompt": prompt, "convert_to_tensor": True, "show_progress_bar": False}
        # They stay on the device until the last is under way, so that it works while the next batch is tokenized.
        with self._multiplying_in(precision):
            parts = [model.encode([texts[row] for row in rows], batch_size=len(rows), **options) for rows in batches]
        vectors = np.concatenate([part.float().cpu().numpy() for part in parts])
        return vectors[np.argsort(np.concatenate(batches))]

    def cached(self, texts: Sequence[str], precision: str | None = None) -> np.ndarray:
        """Encode through the cache, and return `(texts, width)` in one precision, whatever the cache holds."""
        precision = precision or self._quickest_precision(texts)
        rows = cached_features(
            texts,
            lambda chunk: list(self(chunk, precision)[:, None]),
            recipe=self._safe_recipe(texts, self._recipe(precision)),
            chunk_size=CHUNK_SIZES.get(self._device_type, USUAL_CHUNK_SIZE),
        )
        return np.concatenate(rows)

    @cached_property
    def precision(self) -> str:
        """The quickest precision that suits the model and the device."""
        if self.stable or wants_full_precision():
            return EXACT
        with explain_load_errors(self.name):
            if self._device_type == "cpu" and self._plain_bert:
                return INT8
            model_type = self._files.settings("config.json").get("model_type")
        # A static encoder has no such type, and no matrix products to speed up.
        if model_type is None:
            return EXACT
        dtype = product_dtype(self.device, fits_float16=model_type in HALF_PRECISION_MODELS)
        name = str(dtype).removeprefix("torch.")
        return name if name in (FLOAT16, BFLOAT16) else EXACT

    def model(self, precision: str = EXACT) -> "SentenceTransformer":
        """Return the stock model, with weights for this precision whatever its checkpoint has.

        Raises:
            InputError: If it cannot be loaded, or some of its weights are missing.
        """
        import torch
        from sentence_transformers import SentenceTransformer

        from hf_lld.features.inference import set_weight_precision

        if precision not in self._loaded:
            self._files.require_modules()
            with explain_load_errors(self.name), loading_whole_models():
                model = SentenceTransformer(self._files.name, device=self.device)
            require_body_weights(self.name, _random_weights(model))
            if precision == FLOAT16:
                model.half()
            else:
                set_weight_precision(model, torch.bfloat16 if precision == BFLOAT16 else torch.float32)
            self._loaded[precision] = model
        return self._loaded[precision]

    def _multiplying_in(self, precision: str) -> AbstractContextManager[object]:
        """Return the context in which the stock model runs."""
        import torch

        from hf_lld.features.inference import inference_precision

        if precision == FLOAT16:
            return nullcontext()
        dtype = torch.bfloat16 if precision == BFLOAT16 else torch.float32
        return inference_precision(torch.device(self.device), dtype)

    @cached_property
    def int8_model(self) -> "Int8Bert":
        """The model in 8 bits. Only an encoder whose `precision` on a CPU is `INT8` has one."""
        from hf_lld.features.int8_bert import Int8Bert

        assert self._plain_bert
        self._files.require_modules()
        with explain_load_errors(self.name):
            try:
                return Int8Bert(self._plain_bert)
            except KeyError as error:
                require_body_weights(self.name, error.args)
                raise

    def _quickest_precision(self, texts: Sequence[str]) -> str:
        """Return this encoder's precision, or `EXACT` if completing the cache's exact vectors is no slower."""
        # The machines of a launch may have different processors.
        precisions = gather_from_all(self.precision)
        if self.precision == EXACT or len(set(precisions)) > 1:
            return EXACT
        return EXACT if is_quicker_in_full(texts, self._recipe(EXACT), self._recipe(self.precision)) else self.precision

    def _recipe(self, precision: str) -> dict[str, str]:
        """Return the recipe under which vectors of this precision are cached."""
        recipe = {"kind": "sentence vectors", "model": self._files.identity, "prefix": self._prefix}
        if precision != EXACT:
            return {**recipe, "precision": precision}
        # Earlier releases ran a checkpoint in its own precision, and stored the vectors as exact ones.
        return {**recipe, "precision": "float32"} if self._files.has_half_precision() else recipe

    def _safe_recipe(self, items: Sequence[str], recipe: dict[str, str]) -> dict[str, str]:
        """Return the recipe, or one of their own for vectors that are computed without some of the model's settings."""
        unknown = " ".join(sorted(self._files.unknown))
        return {**recipe, "without": unknown} if unknown and count_missing(items, recipe) else recipe

    @cached_property
    def _files(self) -> EncoderFiles:
        with explain_load_errors(self.name):
            return EncoderFiles(self.name)

    @cached_property
    def _plain_bert(self) -> "PlainBert | None":
        from hf_lld.features.int8_bert import PlainBert

        return PlainBert.of(self._files)

    @cached_property
    def _prefix(self) -> str:
        """The prompt, for a model that has no default one."""
        with explain_load_errors(self.name):
            if self._files.default_prompt():
                return ""
            return ("" if self.stable else self._files.task_prompt()) or undeclared_prompt(self.name)


def token_batches(lengths: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """Yield batches of rows, longest first. Padded, each has at most `budget` tokens, and no row is mostly padding."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        rows = order[: max(int(budget // longest), 1)]
        rows = rows[2 * lengths[rows] >= longest]
        yield rows
        order = order[len(rows) :]


def _random_weights(model: "SentenceTransformer") -> list[str]:
    """Name the weights that the checkpoint lacked.

    sentence-transformers passes on no loading report, but transformers marks the weights that it has loaded.
    """
    network = model.transformers_model
    if not hasattr(network, "_is_hf_initialized") or hasattr(network, "peft_config"):
        return []
    return [name for name, weight in network.named_parameters() if not getattr(weight, "_is_hf_initialized", False)]


def embed_words(sentences: Sequence[Sequence[str]], encoder: str, device: str | None = None) -> np.ndarray:
    """Encode each word in its sentence through the feature cache, and return a float16 array of `(words, width)`.

    Raises:
        InputError: If the encoder cannot be loaded, or gives no vectors for words.
    """
    return WordEncoder(encoder, device).cached_words(sentences)


class WordEncoder(TextEncoder):
    """An encoder of words in their sentences.

    A word's vector is the mean of its subwords' last states. One that the tokenizer drops gets zeros.
    """

    def cached_words(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """Encode through the cache, and return the words of all the sentences as `(words, width)`."""
        items = [json.dumps(words) for words in sentences if words]
        recipe = self._safe_recipe(items, {**self._recipe(self.precision), "kind": "word vectors", "prefix": ""})
        rows = cached_features(
            items, lambda chunk: self.words(list(map(json.loads, chunk))), recipe=recipe, chunk_size=SENTENCES_PER_SAVE
        )
        return np.concatenate(rows)

    def words(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """Encode without the cache, and return `(words, width)` for each sentence."""
        encodings = self._tokenizer().encode_batch([" ".join(words) for words in sentences])
        windows = [(row, window) for row, first in enumerate(encodings) for window in (first, *first.overflowing)]
        windows = [(row, window) for row, window in windows if window.ids]
        states = dict(self._states([window for _, window in windows]))
        width = next(iter(states.values())).shape[1]
        # The last column counts a word's subwords.
        sums = [np.zeros((len(words), width + 1), dtype=np.float32) for words in sentences]
        for number, (row, window) in enumerate(windows):
            word_of = words_at(sentences[row], window.offsets, window.special_tokens_mask)
            present = np.unique(word_of[word_of >= 0])
            belongs = word_of == present[:, None]
            sums[row][present] += np.column_stack([belongs @ states[number], belongs.sum(axis=1)])
        return [(total[:, :-1] / total[:, -1:].clip(1)).astype(np.float16) for total in sums]

    def _tokenizer(self) -> Tokenizer:
        """Return a copy of the model's tokenizer that cuts a long sentence into windows, and pads nothing."""
        tokenizer: Tokenizer | None
        if self.precision == INT8:
            tokenizer = self.int8_model.tokenizer
            limit = self.int8_model.model.max_tokens
        else:
            model = self.model(self.precision)
            tokenizer = getattr(model.tokenizer, "backend_tokenizer", None)
            limit = model.max_seq_length
            if tokenizer is None or model.transformers_model is None:
                raise InputError(f"{self.name} gives no vectors for words. Choose a transformer, or --encoder none.")
        own = Tokenizer.from_str(tokenizer.to_str())
        own.no_padding()
        own.enable_truncation(min(limit or MAX_TOKENS, MAX_TOKENS))
        return own

    def _states(self, windows: Sequence[Encoding]) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each window's number and its `(tokens, width)`. A pass has windows of one length, and no padding."""
        import torch

        budget = TOKEN_BUDGETS.get(self._device_type, USUAL_TOKEN_BUDGET)
        batches = list(of_equal_length([window.ids for window in windows], budget))

        # The current GPU is the first in any new thread, so the model is loaded here and the inputs follow it.
        network = None if self.precision == INT8 else self.model(self.precision).transformers_model.eval()

        def run(numbers: list[int]) -> np.ndarray:
            token_ids = np.array([windows[number].ids for number in numbers])
            if network is None:
                return self.int8_model.token_states(token_ids)
            with torch.inference_mode(), self._multiplying_in(self.precision):
                return network(input_ids=torch.from_numpy(token_ids).to(network.device))[0].float().cpu().numpy()

        with ThreadPoolExecutor(torch.get_num_threads() if self.precision == INT8 else 1) as threads:
            for numbers, states in zip(batches, threads.map(run, batches), strict=True):
                yield from zip(numbers, states, strict=True)


def words_at(words: Sequence[str], offsets: Sequence[tuple[int, int]], is_special: Sequence[int]) -> np.ndarray:
    """Return the position of each token's word, or -1 if it has none. The tokens are those of the joined words."""
    ends = np.cumsum([len(word) + 1 for word in words])
    word_of = np.searchsorted(ends, [end for _, end in offsets], side="right")
    return np.where(np.array(is_special, dtype=bool) | (word_of == len(words)), -1, word_of)
