"""A vector for each word in its sentence, from a frozen encoder."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from tokenizers import Encoding, Tokenizer

from hf_lld.errors import InputError
from hf_lld.features.cache import cached_features
from hf_lld.features.encoder import INT8, TOKEN_BUDGETS, USUAL_TOKEN_BUDGET, TextEncoder

# Longer texts are read in windows of this many tokens.
MAX_TOKENS = 256
SENTENCES_PER_SAVE = 2_048


def embed_words(sentences: Sequence[Sequence[str]], encoder: str, device: str | None = None) -> np.ndarray:
    """Encode through the feature cache, as a float16 array of shape `(words, width)`."""
    return WordEncoder(encoder, device).cached_words(sentences)


class WordEncoder(TextEncoder):
    """A word's vector is the mean of its subwords' last states. One that the tokenizer drops gets zeros."""

    def cached_words(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        return np.concatenate(
            cached_features(
                [json.dumps(words) for words in sentences if words],
                lambda chunk: self.words(list(map(json.loads, chunk))),
                recipe={**self._recipe(self.precision), "kind": "word vectors", "prefix": ""},
                chunk_size=SENTENCES_PER_SAVE,
            )
        )

    def words(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """`(words, width)` for each sentence, without the cache."""
        encodings = self._tokenizer().encode_batch([" ".join(words) for words in sentences])
        windows = [(row, window) for row, first in enumerate(encodings) for window in (first, *first.overflowing)]
        windows = [(row, window) for row, window in windows if window.ids]
        states = dict(self._states([window for _, window in windows]))
        width = next(iter(states.values())).shape[1]
        sums = [np.zeros((len(words), width + 1), dtype=np.float32) for words in sentences]
        ends = [np.cumsum([len(word) + 1 for word in words]) for words in sentences]
        for number, (row, window) in enumerate(windows):
            word_of_token = np.searchsorted(ends[row], [end for _, end in window.offsets], side="right")
            belongs = (word_of_token == np.unique(word_of_token)[:, None]) & ~np.array(window.special_tokens_mask, bool)
            sums[row][np.unique(word_of_token)] += np.column_stack([belongs @ states[number], belongs.sum(axis=1)])
        return [(total[:, :-1] / total[:, -1:].clip(1)).astype(np.float16) for total in sums]

    def _tokenizer(self) -> Tokenizer:
        tokenizer: Tokenizer | None
        if self.precision == INT8:
            tokenizer, limit = self.int8_model.tokenizer, self.int8_model.model.max_tokens
        else:
            model = self.model(self.precision)
            tokenizer, limit = getattr(model.tokenizer, "backend_tokenizer", None), model.max_seq_length
            if tokenizer is None or model.transformers_model is None:
                raise InputError(f"{self.name} gives no vectors for words. Choose a transformer, or --encoder none.")
        own = Tokenizer.from_str(tokenizer.to_str())
        own.no_padding()
        own.enable_truncation(min(limit or MAX_TOKENS, MAX_TOKENS))
        return own

    def _states(self, windows: Sequence[Encoding]) -> Iterator[tuple[int, np.ndarray]]:
        """Each window's number and `(tokens, width)`. A pass has windows of one length, and so needs no padding."""
        import torch

        of_length = defaultdict(list)
        for number, window in enumerate(windows):
            of_length[len(window)].append(number)
        budget = TOKEN_BUDGETS.get(self._device_type, USUAL_TOKEN_BUDGET)
        batches = [
            numbers[start : start + budget // length]
            for length, numbers in of_length.items()
            for start in range(0, len(numbers), budget // length)
        ]

        def run(numbers: list[int]) -> np.ndarray:
            token_ids = np.array([windows[number].ids for number in numbers])
            if self.precision == INT8:
                return self.int8_model.token_states(token_ids)
            with torch.inference_mode():
                network = self.model(self.precision).transformers_model.eval()
                return network(input_ids=torch.from_numpy(token_ids).to(self.device))[0].float().cpu().numpy()

        with ThreadPoolExecutor(torch.get_num_threads() if self.precision == INT8 else 1) as threads:
            for numbers, states in zip(batches, threads.map(run, batches), strict=True):
                yield from zip(numbers, states, strict=True)
