"""The slot graphs of a batch, as one."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

COMPARISON_SIZE = 10
# Cosines differ by tenths, and the other features by ones.
COSINE_SCALE = 4.0


@dataclass(frozen=True)
class SlotGraph:
    """Part `k` leads to slot `k`, slot `k` to part `k + 1`, and part `k` to part `k + 1`.

    The nodes are all the batch's parts, then all its slots.

    Args:
        part_mask: Which of the padded parts are nodes, of shape `(questions, slots + 1)`.
        triples: The nodes before, at and after each slot, of shape `(all slots, 3)`.
    """

    part_mask: Tensor
    triples: Tensor

    @classmethod
    def from_mask(cls, slot_mask: Tensor) -> "SlotGraph":
        """Return the graph of a batch, given which of its slots are real."""
        part_mask = functional.pad(slot_mask, (1, 0), value=True)
        node_of_part = part_mask.flatten().cumsum(0).view_as(part_mask) - 1
        before = node_of_part[:, :-1][slot_mask]
        slots = part_mask.sum() + torch.arange(len(before), device=before.device)
        return cls(part_mask, torch.stack([before, slots, before + 1], dim=1))

    @property
    def slots(self) -> Tensor:
        return self.triples[:, 1]

    def edges(self, bidirectional: bool) -> Tensor:
        """Return sources and targets: edges into slots, out of slots, past slots, and perhaps all reversed."""
        edges = triangle_edges(self.triples)
        return torch.cat([edges, edges.flip(0)], dim=1) if bidirectional else edges

    def edge_features(self, into_slots: Tensor, out_of_slots: Tensor, bidirectional: bool) -> Tensor:
        """Return, for each of `edges`, the evidence about its join and then which kind of edge it is."""
        joins = torch.cat([into_slots, out_of_slots, torch.zeros_like(into_slots)] * (2 if bidirectional else 1))
        kinds = torch.eye(len(joins) // len(into_slots), dtype=joins.dtype, device=joins.device)
        return torch.cat([joins, kinds.repeat_interleave(len(into_slots), dim=0)], dim=1)

    def average_over_triples(self, values: Tensor) -> Tensor:
        """Return each node's mean, given values of shape `(all slots, 3, width)` for the triples' members."""
        members = self.triples.flatten()
        counts = members.bincount()
        totals = values.new_zeros(len(counts), values.shape[-1]).index_add(0, members, values.flatten(0, 1))
        return totals / counts[:, None]


def comparisons(parts: Tensor, sentence: Tensor) -> tuple[Tensor, Tensor]:
    """Node features that compare the sentence with the parts, which sums of their vectors cannot.

    Args:
        parts: `(questions, slots + 1, width)`, with zeros for an empty part.
        sentence: `(questions, width)`.

    Returns:
        For each part, its cosine with the sentence and whether it has text. For each slot, the same of the parts on
        its two sides, their cosine with each other, and the sentence's with the two parts beyond them.
    """
    parts, sentence = functional.normalize(parts.float(), dim=-1), functional.normalize(sentence.float(), dim=-1)
    likeness, has_text = COSINE_SCALE * (parts * sentence[:, None]).sum(dim=-1), parts.any(dim=-1).float()
    between, wider = COSINE_SCALE * (parts[:, :-1] * parts[:, 1:]).sum(dim=-1), functional.pad(likeness, (1, 1))
    sides = [likeness[:, :-1], has_text[:, :-1], likeness[:, 1:], has_text[:, 1:]]
    of_slots = [*sides, between, wider[:, :-3], wider[:, 3:]]
    # The two kinds of node keep to their own columns, and the last tells them apart.
    of_parts = functional.pad(torch.stack([likeness, has_text, torch.ones_like(likeness)], dim=-1), (len(of_slots), 0))
    return of_parts, functional.pad(torch.stack(of_slots, dim=-1), (0, COMPARISON_SIZE - len(of_slots)))


def triangle_edges(triples: Tensor) -> Tensor:
    """Return the three edges among the nodes before, at and after each slot."""
    before, slot, after = triples.T
    return torch.stack([torch.cat([before, slot, before]), torch.cat([slot, after, after])])
