"""Scoring token sequences with a frozen causal language model, in as few passes as it allows."""

import inspect
import logging
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, PreTrainedModel

from hf_lld.errors import InputError
from hf_lld.insertion.cpu_kernels import inference_precision
from hf_lld.insertion.evidence import STATE_DEPTHS, Reading
from hf_lld.insertion.packing import Request, TokenTree, tokens_per_pass, within_budget
from hf_lld.io.hub import explain_load_errors

logger = logging.getLogger(__name__)

PACKING_TOLERANCE = 1e-3


class CausalModel:
    """A frozen model that gives the log-probabilities of tokens, and its hidden states as it reads them.

    Args:
        model: A model with a language modelling head, in float32.
        dtype: The precision of its matrix products. Sums, norms and the softmax stay in float32.
    """

    def __init__(self, model: PreTrainedModel, dtype: torch.dtype = torch.float32) -> None:
        self.model, self.dtype = model.eval(), dtype
        self.config = model.config.get_text_config()
        self.tokens_per_pass = tokens_per_pass(model.device)

    @staticmethod
    def load(name: str) -> PreTrainedModel:
        """Load a Hub id or a folder, and refuse a model that is not causal."""
        with explain_load_errors(name):
            model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
        with torch.inference_mode():
            first, second = model(torch.tensor([[1, 2], [1, 3]]), use_cache=False).logits[:, 0]
        if not torch.allclose(first, second, atol=PACKING_TOLERANCE):
            raise InputError(f"{name} sees the tokens that it should predict. Name a causal language model, like gpt2.")
        return model

    def read(self, trees: Iterable[TokenTree]) -> dict[Request, Reading]:
        """A reading for each request of the trees."""
        packed, plain = [], []
        for tree in trees:
            if self._can_pack(tree):
                packed.append(tree)
            else:
                plain += tree.branches()
        readings = {}
        for some, has_forks in ((packed, True), (plain, False)):
            for batch in within_budget(sorted(some, key=len), self.tokens_per_pass):
                found = self._run(batch, has_forks, self.dtype)
                if self.dtype != torch.float32 and not all(reading.is_finite for reading in found.values()):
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
            packed = self._run([probe], True, torch.float32)
        except (ValueError, TypeError, RuntimeError, IndexError, AssertionError) as error:
            logger.debug("The packed pass failed: %s", error)
        else:
            plain = self._run(probe.branches(), False, torch.float32)
            gaps = [np.abs(packed[key].log_probabilities - plain[key].log_probabilities).max() for key in plain]
            if max(gaps) < PACKING_TOLERANCE:
                return True
        logger.info("This language model cannot read all slots in one pass, so it reads them one at a time.")
        return False
