"""Packing token sequences into a tree, so that one pass of a causal model reads what they share only once."""

from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from itertools import takewhile
from operator import eq
from typing import TypeVar

import numpy as np
import torch

T = TypeVar("T", bound=Sized)

# Attention costs the square of a tree's size, so trees are joined only for a real saving, and not without end.
MIN_SHARED_TOKENS = 24
MAX_JOINED_TOKENS = 768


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
        """Which nodes each node attends to: itself and its ancestors. Padding up to `length` sees only itself."""
        visible = np.eye(length, dtype=bool)
        for (parent, _), node in self._nodes.items():
            if parent >= 0:
                visible[node] |= visible[parent]
        return visible

    def branches(self) -> list["TokenTree"]:
        """The same requests in trees that do not fork, which any causal model can read."""
        groups: list[list[Request]] = []
        for request in sorted(self.requests, key=lambda request: -len(request.inputs)):
            inputs = request.inputs
            if group := next((group for group in groups if group[0].inputs[: len(inputs)] == inputs), None):
                group.append(request)
            else:
                groups.append([request])
        return [TokenTree(group) for group in groups]


def joined_trees(groups: Iterable[list[Request]]) -> list[TokenTree]:
    """A tree for each group of requests, or one for consecutive groups that start with the same passage."""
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


def tokens_per_pass(device: torch.device) -> int:
    """One question fills a CPU, where padding is pure cost. The logits of a GPU's pass take about a gigabyte."""
    return 512 if device.type == "cpu" else 8192


def within_budget(sequences: Iterable[T], tokens: int) -> Iterator[list[T]]:
    """Batches of at most so many tokens with their padding, from sequences in rising length, or of one alone."""
    batch: list[T] = []
    for sequence in sequences:
        if batch and (len(batch) + 1) * len(sequence) > tokens:
            yield batch
            batch = []
        batch.append(sequence)
    if batch:
        yield batch
