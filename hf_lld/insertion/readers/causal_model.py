"""Scoring token sequences with a frozen causal language model, packed as prefix trees to read shared text once."""

import inspect
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from operator import eq

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, PreTrainedModel

from hf_lld.distributed import loading_whole_models
from hf_lld.errors import InputError
from hf_lld.features.inference import WidenedLinear, inference_precision, set_weight_precision
from hf_lld.insertion.network.evidence import STATE_DEPTHS
from hf_lld.insertion.readers.inference import tokens_per_pass, within_budget
from hf_lld.insertion.readers.slot_features import Reading
from hf_lld.io.hub import explain_load_errors

# Attention costs the square of a tree's size, so trees are joined only for a real saving, and not without end.
MIN_SHARED_TOKENS = 24
MAX_JOINED_TOKENS = 768

logger = logging.getLogger(__name__)

PACKING_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Request:
    """Tokens to score, and those that come before them."""

    context: tuple[int, ...]
    targets: tuple[int, ...]

    @property
    def inputs(self) -> tuple[int, ...]:
        return (self.context + self.targets)[:-1]


class TokenTree:
    """The prefix tree of some requests, laid out as one sequence.

    Attributes:
        tokens: A token for each node. A node comes after its parent.
        positions: Each node's depth.
        predictions: For each target of each request, in order: the node that predicts it, and the target.
    """

    def __init__(self, requests: Iterable[Request]) -> None:
        self.requests = list(dict.fromkeys(requests))
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.predictions: list[tuple[int, int]] = []
        self._nodes: dict[tuple[int, int], int] = {}
        for request in self.requests:
            path = [-1]
            for depth, token in enumerate(request.inputs):
                path.append(self._nodes.setdefault((path[-1], token), len(self.tokens)))
                if path[-1] == len(self.tokens):
                    self.tokens.append(token)
                    self.positions.append(depth)
            self.predictions += zip(path[len(request.context) :], request.targets, strict=True)

    def __len__(self) -> int:
        return len(self.tokens)

    def visibility(self, length: int) -> np.ndarray:
        """Return which nodes each node attends to: itself and its ancestors. Padding sees only itself."""
        visible = np.eye(length, dtype=bool)
        for (parent, _), node in self._nodes.items():
            if parent >= 0:
                visible[node] |= visible[parent]
        return visible

    def branches(self) -> list["TokenTree"]:
        """Return the same requests in trees that do not fork, which any causal model can read."""
        groups: list[list[Request]] = []
        for request in sorted(self.requests, key=lambda request: -len(request.inputs)):
            inputs = request.inputs
            if group := next((group for group in groups if group[0].inputs[: len(inputs)] == inputs), None):
                group.append(request)
            else:
                groups.append([request])
        return [TokenTree(group) for group in groups]


def joined_trees(groups: Iterable[list[Request]]) -> list[TokenTree]:
    """Return a tree for each group of requests, or one for consecutive groups that start with the same passage."""
    trees: list[TokenTree] = []
    for tree in map(TokenTree, groups):
        if trees and len(trees[-1]) < MAX_JOINED_TOKENS and _shared_tokens(trees[-1], tree) >= MIN_SHARED_TOKENS:
            trees[-1] = TokenTree([*trees[-1].requests, *tree.requests])
        else:
            trees.append(tree)
    return trees


def _shared_tokens(first: TokenTree, second: TokenTree) -> int:
    contexts = (max((request.context for request in tree.requests), key=len) for tree in (first, second))
    return sum(1 for _ in takewhile(bool, map(eq, *contexts)))


class CausalModel:
    """A frozen model that gives the log-probabilities of tokens, and its hidden states as it reads them.

    Args:
        model: A model with a language modelling head. Its weights are converted in place.
        dtype: The precision of its matrix products. Sums, norms and the softmax stay in float32.
    """

    def __init__(self, model: PreTrainedModel, dtype: torch.dtype = torch.float32) -> None:
        # A model that overflows in float16 goes on in float32, and needs its full weights for that.
        set_weight_precision(model, torch.float32 if dtype == torch.float16 else dtype)
        self.model = model.eval()
        self.dtype = dtype
        self.config = model.config.get_text_config()

    @classmethod
    def load(cls, name: str, device: torch.device | str = "cpu", dtype: torch.dtype = torch.float32) -> "CausalModel":
        """Return the model with this Hub id or in this folder.

        Raises:
            InputError: If it cannot be loaded, or is not a causal model.
        """
        # A checkpoint in bfloat16 is used as it lies on the disk, without a copy in float32 of twice the size.
        loaded_dtype = "auto" if dtype == torch.bfloat16 else torch.float32
        with explain_load_errors(name), loading_whole_models():
            loaded = cls(AutoModelForCausalLM.from_pretrained(name, dtype=loaded_dtype), dtype)
        loaded.model.to(device)
        if loaded._looks_ahead():
            raise InputError(f"{name} sees the tokens that it should predict. Name a causal language model, like gpt2.")
        return loaded

    def read(self, trees: Sequence[TokenTree]) -> dict[Request, Reading]:
        """Return a reading for each request of the trees."""
        packed = [tree for tree in trees if self._can_pack(tree)]
        plain = [branch for tree in trees if not self._can_pack(tree) for branch in tree.branches()]
        readings = {}
        for some, has_forks in ((packed, True), (plain, False)):
            for batch in within_budget(sorted(some, key=len), tokens_per_pass(self.model.device, self.dtype)):
                found = self._run(batch, has_forks, self.dtype)
                arrays = (array for one in found.values() for array in (one.log_probabilities, one.states))
                if self.dtype == torch.float16 and not all(np.isfinite(array).all() for array in arrays):
                    logger.info("The language model overflows in half precision, so it goes on in float32.")
                    self.dtype = torch.float32
                    found = self._run(batch, has_forks, self.dtype)
                readings.update(found)
        return readings

    @torch.inference_mode()
    def _run(self, trees: Sequence[TokenTree], has_forks: bool, dtype: torch.dtype) -> dict[Request, Reading]:
        """One pass. Padding goes last, where no real token sees it."""
        device = self.model.device

        def padded(rows: Iterable[list[int]]) -> torch.Tensor:
            return pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(device)

        tokens, options = padded(tree.tokens for tree in trees), {}
        if has_forks:
            visible = torch.from_numpy(np.stack([tree.visibility(tokens.shape[1]) for tree in trees])).to(device)
            options["attention_mask"] = torch.where(visible[:, None], 0.0, torch.finfo(dtype).min)
            options["position_ids"] = padded(tree.positions for tree in trees)
        wanted = np.concatenate([np.insert(tree.predictions, 0, line, axis=1) for line, tree in enumerate(trees)])
        lines, nodes, targets = torch.from_numpy(wanted).to(device).T
        needed, columns = nodes.unique(return_inverse=True)
        if "logits_to_keep" in inspect.signature(self.model.forward).parameters:
            options["logits_to_keep"] = needed
        with inference_precision(device, dtype):
            output = self.model(tokens, use_cache=False, output_hidden_states=True, **options)

        logits = output.logits if "logits_to_keep" in options else output.logits[:, needed]
        # A few rows at a time stay in a CPU's cache.
        groups = logits.flatten(0, 1).split(4 if device.type == "cpu" else 1024)
        normalisers = torch.cat([group.float().logsumexp(dim=-1) for group in groups]).view(logits.shape[:2])
        scores = logits[lines, columns, targets].float() - normalisers[lines, columns]
        layers = (output.hidden_states[round(depth * (len(output.hidden_states) - 1))] for depth in STATE_DEPTHS)
        states = torch.stack([layer[lines, nodes].float() for layer in layers], dim=1)

        requests = [request for tree in trees for request in tree.requests]
        ends = np.cumsum([len(request.targets) for request in requests])[:-1]
        pieces = zip(requests, np.split(scores.cpu().numpy(), ends), np.split(states.cpu().numpy(), ends), strict=True)
        return {request: Reading(some_scores, some_states[1:]) for request, some_scores, some_states in pieces}

    def _run_exactly(self, trees: Sequence[TokenTree], has_forks: bool) -> dict[Request, Reading]:
        """Run a pass in float32 even if the weights are rounded, since rounding would hide a small error in packing."""
        with WidenedLinear():
            return self._run(trees, has_forks, torch.float32)

    @torch.inference_mode()
    def _looks_ahead(self) -> bool:
        """Say whether the model's output for a token depends on the next token."""
        device = self.model.device
        # Two passes of one shape are rounded alike, which two rows of one pass need not be.
        with inference_precision(device, self.dtype):
            outputs = [self.model(torch.tensor([[1, token]], device=device), use_cache=False) for token in (2, 3)]
        first, second = (output.logits[0, 0].float() for output in outputs)
        return not torch.allclose(first, second, atol=PACKING_TOLERANCE, equal_nan=True)

    def _can_pack(self, tree: TokenTree) -> bool:
        # Local attention is either lost under an explicit mask or counted in packed offsets. A short probe cannot tell.
        settings = ("sliding_window", "window_size", "attention_chunk_size")
        reaches = [reach for name in settings if (reach := getattr(self.config, name, None))]
        return all(len(tree) <= reach for reach in reaches) and self._honours_packing

    @cached_property
    def _honours_packing(self) -> bool:
        """Recurrent and ALiBi models reject or ignore a 4D mask or position ids, so each model is tried once."""
        probe = TokenTree([Request((1, 2, 3), (4, 5, 6)), Request((1, 2), (7, 8, 9))])
        try:
            packed = self._run_exactly([probe], has_forks=True)
        except (ValueError, TypeError, RuntimeError, IndexError, AssertionError) as error:
            logger.debug("The packed pass failed: %s", error)
        else:
            plain = self._run_exactly(probe.branches(), has_forks=False)
            gaps = [np.abs(packed[key].log_probabilities - plain[key].log_probabilities).max() for key in plain]
            if max(gaps) < PACKING_TOLERANCE:
                return True
        logger.info("This language model cannot read all slots in one pass, so it reads them one at a time.")
        return False
