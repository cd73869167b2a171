"""Reading a sentence in each slot of a passage with a frozen causal language model."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain

import torch
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from hf_lld.errors import InputError
from hf_lld.insertion.network.configuration_insertgnn import InsertGNNConfig
from hf_lld.insertion.readers.causal_model import CausalModel, Request, joined_trees
from hf_lld.insertion.readers.slot_features import SlotReading
from hf_lld.insertion.text.markers import CLINGS
from hf_lld.insertion.text.questions import Question
from hf_lld.insertion.text.sentences import plain_text
from hf_lld.io.hub import explain_load_errors

# With a lead-in, a sentence has the same tokens at the very start as anywhere else.
LEAD_IN = "Passage:"
# These bound the size of a pass, which makes time linear in the number of slots.
CONTEXT_TOKENS = 256
SPAN_TOKENS = 512
SLOTS_PER_PASS = 8


class SlotReader:
    """Turns questions into token sequences, and has a language model read them.

    Args:
        model: The language model.
        tokenizer: Its tokenizer.
        lookahead: How many tokens after each slot are read.
        format_version: That of the network which the readings are for. Format 1 sees no paragraph breaks.
    """

    def __init__(
        self, model: CausalModel, tokenizer: PreTrainedTokenizerBase, lookahead: int, format_version: int
    ) -> None:
        self.model, self.tokenizer, self.lookahead, self.format_version = model, tokenizer, lookahead, format_version
        self._tokens = lru_cache(maxsize=4096)(self._encode_inside)
        start = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
        self._lead = (*start, *self._encode(LEAD_IN))
        # A model without a fixed window has no such setting, or a negative one.
        positions = getattr(model.config, "max_position_embeddings", None) or 0
        self._room = (positions if positions > 0 else 4096) - len(self._lead) - lookahead
        if self._room < 8:
            raise InputError(f"The language model reads {positions} tokens, too few for a look-ahead of {lookahead}.")

    @classmethod
    def from_config(cls, config: InsertGNNConfig, device: torch.device, dtype: torch.dtype) -> "SlotReader":
        """Return a reader with the language model that the config names."""
        name = str(config.language_model)
        model = CausalModel.load(name, device, dtype)
        with explain_load_errors(name):
            return cls(model, AutoTokenizer.from_pretrained(name), config.lookahead, config.format_version)

    def read(self, questions: Sequence[Question]) -> list[list[SlotReading]]:
        """Return, for each question, a reading for each of its `slots_to_read`."""
        windows = [list(self.windows(question)) for question in questions]
        groups = [list(chain.from_iterable(window)) for window in chain.from_iterable(windows)]
        found = self.model.read(joined_trees(groups))
        return [[SlotReading(*(found[request] for request in slot)) for slot in chain(*some)] for some in windows]

    def windows(self, question: Question) -> Iterator[list[tuple[Request, ...]]]:
        """Yield groups of slots that fit one pass, with the requests that make each slot's `SlotReading`."""
        parts = [self._joined(paragraphs) for paragraphs in question.paragraphs]
        sentence = self._tokens(plain_text(question.sentence))[: self._room // 2]
        passage = (*chain.from_iterable(parts), *self._paragraph_end)
        ends = list(accumulate(map(len, parts)))
        cuts = [ends[slot] for slot in question.slots_to_read]
        room = self._room - len(sentence)
        context = min(CONTEXT_TOKENS, room // 2)
        span = min(SPAN_TOKENS, room - context)
        alone = (Request(self._lead, sentence),) if self.format_version > 1 else ()
        while cuts:
            group = [cut for cut in cuts[:SLOTS_PER_PASS] if cut - cuts[0] <= span]
            start = max(0, group[0] - context)
            if self.format_version > 1:
                # Far-apart slots are cheaper read apart, and windows that start alike share their tokens.
                group = group[: next((n for n in range(1, len(group)) if group[n] - group[n - 1] > context), None)]
                start += -start % (context // 2)
            sides = [(self._lead + passage[start:cut], passage[cut : cut + self.lookahead]) for cut in group]
            yield [(Request(before, sentence + after), Request(before, after), *alone) for before, after in sides]
            del cuts[: len(group)]

    @cached_property
    def _paragraph_end(self) -> tuple[int, ...]:
        """What ends a paragraph, as the tokenizer writes it after a full stop."""
        sentence = self._encode("The end.")
        # Qwen's and Llama 3's tokenizers join a line feed to the stop, but not one that follows a space.
        for ending in ("\n", " \n"):
            tokens = self._encode(f"The end.{ending}")
            if len(tokens) > len(sentence) and tokens[: len(sentence)] == sentence:
                return tokens[len(sentence) :]
        return (self._lead[-1] if self.tokenizer.eos_token_id is None else self.tokenizer.eos_token_id,)

    def _joined(self, paragraphs: list[str]) -> tuple[int, ...]:
        return sum((self._paragraph_end + self._tokens(text) for text in paragraphs[1:]), self._tokens(paragraphs[0]))

    def _encode_inside(self, text: str) -> tuple[int, ...]:
        """The tokens that `text` has in the middle of a passage, however the tokenizer treats a leading space."""
        if CLINGS.match(text):  # As after a gap in mid-sentence.
            return self._encode(f"It{text}")[len(self._encode("It")) :]
        return self._encode(f"{LEAD_IN} {text}")[len(self._encode(LEAD_IN)) :] if text else ()

    def _encode(self, text: str) -> tuple[int, ...]:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))
