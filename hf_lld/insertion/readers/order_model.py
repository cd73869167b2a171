"""Hidden states for the likeliest slots, from a frozen masked model that was pretrained on sentence order."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel, AutoTokenizer, logging

from hf_lld.distributed import loading_whole_models
from hf_lld.errors import InputError
from hf_lld.features.inference import inference_precision, set_weight_precision
from hf_lld.insertion.network.configuration_insertgnn import InsertGNNConfig
from hf_lld.insertion.readers.inference import tokens_per_pass, within_budget
from hf_lld.insertion.text.questions import Question
from hf_lld.insertion.text.sentences import plain_text, split_sentences
from hf_lld.io.hub import explain_load_errors

NEIGHBOUR_TOKENS = 40
SENTENCE_TOKENS = 64

Tokens = tuple[int, ...]


class OrderReader:
    """Reads a sentence as a pair with the one before a slot, and as a pair with the one after it.

    Args:
        config: Its `order_model` names a BERT-like model.
        device: Where that runs.
        dtype: The precision of its matrix products.
    """

    def __init__(self, config: InsertGNNConfig, device: torch.device, dtype: torch.dtype) -> None:
        name = str(config.order_model)
        # Loading without the masked-word head is meant, and transformers would print a table of its weights.
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()
        try:
            with explain_load_errors(name), loading_whole_models():
                settings = AutoConfig.from_pretrained(name)
                if getattr(settings, "hidden_act", None) == "gelu_new":
                    settings.hidden_act = "gelu_pytorch_tanh"  # The same function, in one kernel.
                model = AutoModel.from_pretrained(name, config=settings, dtype=torch.float32)
                self.tokenizer = AutoTokenizer.from_pretrained(name)
        finally:
            logging.set_verbosity(verbosity)
        if model.config.hidden_size != config.order_size:
            raise InputError(f"The config's order_hidden_size must be {name}'s, {model.config.hidden_size}.")
        set_weight_precision(model, dtype)
        self.model = model.to(device).eval()
        self.dtype = dtype
        self.tokens_per_pass = tokens_per_pass(device, dtype) // 4

    def read(self, slots: Sequence[tuple[Question, int]]) -> np.ndarray:
        """Return, for each slot, the mean of its pairs' first output vectors, or zeros if it has no neighbour."""
        pairs = [self._pairs(question, slot) for question, slot in slots]
        distinct = sorted({pair for some in pairs for pair in some}, key=lambda pair: (len(pair), pair))
        vectors: dict[Tokens, np.ndarray] = {}
        for batch in within_budget(distinct, self.tokens_per_pass):
            vectors.update(zip(batch, self._first_vectors(batch), strict=True))
        states = np.zeros((len(slots), self.model.config.hidden_size), dtype=np.float32)
        for row, some in enumerate(pairs):
            states[row] = sum(vectors[pair] for pair in some) / max(len(some), 1)
        return states

    def _pairs(self, question: Question, slot: int) -> list[Tokens]:
        """Only a sentence of the same paragraph is a neighbour."""
        before = self._encode("".join(split_sentences(question.paragraphs[slot][-1])[-1:]))[-NEIGHBOUR_TOKENS:]
        after = self._encode("".join(split_sentences(question.paragraphs[slot + 1][0])[:1]))[:NEIGHBOUR_TOKENS]
        sentence = self._encode(plain_text(question.sentence))[:SENTENCE_TOKENS]
        start, end = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        return [(start, *one, end, *two, end) for one, two in ((before, sentence), (sentence, after)) if one and two]

    @torch.inference_mode()
    def _first_vectors(self, pairs: Sequence[Tokens]) -> np.ndarray:
        device = self.model.device
        tokens = pad_sequence([torch.tensor(pair) for pair in pairs], batch_first=True, padding_value=-1).to(device)
        is_end = tokens == self.tokenizer.sep_token_id
        # A model without segments has the one type, 0.
        segments = (is_end.cumsum(dim=1) > is_end).long().clamp(max=self.model.config.type_vocab_size - 1)
        with inference_precision(device, self.dtype):
            output = self.model(tokens.clamp(min=0), attention_mask=tokens >= 0, token_type_ids=segments)
        return output.last_hidden_state[:, 0].float().cpu().numpy()

    def _encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False)
