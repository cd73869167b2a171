"""Reading every slot of a question with a frozen causal language model, in one packed pass."""

import inspect
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from hf_lld.errors import InputError
from hf_lld.insertion.cpu_kernels import fast_linear_layers
from hf_lld.insertion.evidence import Reading, SlotReading
from hf_lld.insertion.questions import Question
from hf_lld.insertion.sentences import plain_text
from hf_lld.io.hub import explain_load_errors

logger = logging.getLogger(__name__)

# With a lead-in, a sentence has the same tokens at the very start as anywhere else.
LEAD_IN = "Passage:"
# The states that best tell a good join from a bad one lie a little past the middle of the model.
STATE_DEPTHS = (0.5, 0.6, 0.7)
# These bound the size of a pass, which makes time linear in the number of slots.
CONTEXT_TOKENS = 256
SPAN_TOKENS = 512
SLOTS_PER_PASS = 8
PACKING_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Window:
    """Tokens of a passage, the offsets of some consecutive slots in them, and the tokens of the sentence."""

    passage: list[int]
    cuts: list[int]
    sentence: list[int]


class SlotReader:
    """A frozen causal language model that reads a sentence in each slot.

    Args:
        model: A model with a language modelling head.
        tokenizer: Its tokenizer.
        lookahead: How many tokens after each slot are read.
    """

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, lookahead: int) -> None:
        self.model = model.eval()
        self.tokenizer = tokenizer
        self.lookahead = lookahead
        self._config = model.config.get_text_config()
        self._lead = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
        self._lead += self._encode(LEAD_IN)
        # A model without a fixed window has no such setting, or a negative one.
        positions = getattr(self._config, "max_position_embeddings", None) or 0
        self._room = (positions if positions > 0 else 4096) - len(self._lead) - lookahead
        if self._room < 8:
            raise InputError(f"The language model reads {positions} tokens, too few for a look-ahead of {lookahead}.")

    @classmethod
    def from_pretrained(cls, name: str, lookahead: int, device: torch.device | str = "cpu") -> "SlotReader":
        with explain_load_errors(name):
            # Scores are differences of sums of log-probabilities, which half precision would blur.
            model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
            tokenizer = AutoTokenizer.from_pretrained(name)
        with torch.inference_mode():
            first, second = model.eval()(torch.tensor([[1, 2], [1, 3]]), use_cache=False).logits[:, 0]
        if not torch.allclose(first, second, atol=PACKING_TOLERANCE):
            raise InputError(f"{name} sees the tokens that it should predict. Name a causal language model, like gpt2.")
        return cls(model.to(device), tokenizer, lookahead)

    def read(self, question: Question) -> list[SlotReading]:
        """A reading for each slot."""
        readings = []
        for window in self.windows(question):
            readings += self.read_packed(window) if self._can_pack(window) else self.read_separately(window)
        return readings

    def windows(self, question: Question) -> Iterator[Window]:
        """Groups of slots with the text around them, each small enough for the model. Most questions need one."""
        parts = [self._encode_continuation(part) for part in question.parts]
        sentence = self._encode_continuation(question.sentence)[: self._room // 2]
        passage = [*chain.from_iterable(parts), *self._end_of_paragraph]
        cuts = list(accumulate(map(len, parts[:-1])))
        room = self._room - len(sentence)
        context = min(CONTEXT_TOKENS, room // 2)
        span = min(SPAN_TOKENS, room - context)
        first = 0
        while first < len(cuts):
            group = [cut for cut in cuts[first : first + SLOTS_PER_PASS] if cut - cuts[first] <= span]
            start = max(0, group[0] - context)
            tokens = self._lead + passage[start : group[-1] + self.lookahead]
            yield Window(tokens, [cut - start + len(self._lead) for cut in group], sentence)
            first += len(group)

    def read_packed(self, window: Window) -> list[SlotReading]:
        """One pass: the passage once, then a branch for each slot that sees only the passage before that slot."""
        tokens = window.passage[:-1]
        positions = list(range(len(tokens)))
        requests, hidden_from_branches = [], []
        for cut in window.cuts:
            following = window.passage[cut : cut + self.lookahead]
            branch = (window.sentence + following)[:-1]
            start, end = len(tokens), len(tokens) + len(branch)
            requests.append(([cut - 1, *range(start, end)], window.sentence + following))
            requests.append((list(range(cut - 1, cut - 1 + len(following))), following))
            hidden_from_branches.append((slice(start, end), slice(cut, start)))
            tokens += branch
            positions += range(cut, cut + len(branch))

        blocked = torch.finfo(self.model.dtype).min
        mask = torch.full((len(tokens), len(tokens)), blocked, dtype=self.model.dtype).triu(1)
        for block in hidden_from_branches:
            mask[block] = blocked
        readings = self._run(tokens, requests, attention_mask=mask[None, None], position_ids=torch.tensor([positions]))
        return [SlotReading(*pair) for pair in zip(readings[::2], readings[1::2], strict=True)]

    def read_separately(self, window: Window) -> list[SlotReading]:
        """The same readings from ordinary passes, for models that cannot take a packed one."""
        following = [window.passage[cut : cut + self.lookahead] for cut in window.cuts]

        def request(cut: int, targets: list[int]) -> tuple[list[int], list[int]]:
            return list(range(cut - 1, cut - 1 + len(targets))), targets

        originals = self._run(window.passage, list(map(request, window.cuts, following)))
        readings = []
        for cut, after, original in zip(window.cuts, following, originals, strict=True):
            targets = window.sentence + after
            (inserted,) = self._run(window.passage[:cut] + targets, [request(cut, targets)])
            readings.append(SlotReading(inserted, original))
        return readings

    @torch.inference_mode()
    def _run(
        self, tokens: list[int], requests: Sequence[tuple[list[int], list[int]]], **packing: torch.Tensor
    ) -> list[Reading]:
        """One forward pass. A request is a list of rows, and the token that each of them should predict."""
        device = self.model.device
        rows = torch.tensor([row for request_rows, _ in requests for row in request_rows], device=device)
        targets = torch.tensor([target for _, request_targets in requests for target in request_targets], device=device)
        needed, place = rows.unique(return_inverse=True)
        options = {name: value.to(device) for name, value in packing.items()}
        if "logits_to_keep" in inspect.signature(self.model.forward).parameters:
            options["logits_to_keep"] = needed
        batch = torch.tensor([tokens], device=device)
        with fast_linear_layers(device):
            output = self.model(batch, use_cache=False, output_hidden_states=True, **options)
        logits = output.logits[0] if "logits_to_keep" in options else output.logits[0, needed]
        # A few rows at a time stay in the processor's cache.
        normalisers = torch.cat([some.float().logsumexp(dim=-1) for some in logits.split(4)])
        log_probabilities = (logits[place, targets].float() - normalisers[place]).cpu().numpy()

        layers = [output.hidden_states[round(depth * (len(output.hidden_states) - 1))] for depth in STATE_DEPTHS]
        states = torch.stack([layer[0, rows] for layer in layers]).float().mean(dim=0).cpu().numpy()
        ends = np.cumsum([len(request_rows) for request_rows, _ in requests])[:-1]
        pieces = zip(np.split(log_probabilities, ends), np.split(states, ends), strict=True)
        return [Reading(scores, request_states[1:]) for scores, request_states in pieces]

    def _can_pack(self, window: Window) -> bool:
        # Local attention is either lost under an explicit mask or counted in packed offsets. A short probe cannot tell.
        settings = ("sliding_window", "window_size", "attention_chunk_size")
        reaches = [reach for name in settings if (reach := getattr(self._config, name, None))]
        size = len(window.passage) + len(window.cuts) * (len(window.sentence) + self.lookahead)
        return all(size <= reach for reach in reaches) and self._honours_packing

    @cached_property
    def _honours_packing(self) -> bool:
        """Recurrent and ALiBi models reject or ignore a 4D mask or position ids, so each model is tried once."""
        probe = Window(self._encode_continuation("It rained all day. We left.")[:6], [1, 2], self._lead[-2:])
        try:
            packed = self.read_packed(probe)
        except (ValueError, TypeError, RuntimeError, IndexError, AssertionError) as error:
            logger.debug("The packed pass failed: %s", error)
        else:
            pairs = zip(packed, self.read_separately(probe), strict=True)
            gaps = [np.abs(a.inserted.log_probabilities - b.inserted.log_probabilities).max() for a, b in pairs]
            if max(gaps) < PACKING_TOLERANCE:
                return True
        logger.info("This language model cannot read all slots in one pass, so it reads them one at a time.")
        return False

    @cached_property
    def _end_of_paragraph(self) -> list[int]:
        """What follows the last sentence. It shows whether the passage could end there."""
        end_of_text = self.tokenizer.eos_token_id
        return self._encode("\n")[-1:] or [self._lead[-1] if end_of_text is None else end_of_text]

    def _encode_continuation(self, text: str) -> list[int]:
        """The tokens that `text` has in the middle of a passage, however the tokenizer treats a leading space."""
        text = plain_text(text)
        return self._encode(f"{LEAD_IN} {text}")[len(self._encode(LEAD_IN)) :] if text else []

    def _encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, verbose=False)
