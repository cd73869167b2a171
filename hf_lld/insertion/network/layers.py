"""InsertGNN's graph networks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration_insertgnn import InsertGNNConfig
from .graph import triangle_edges

POOLED_SHAPE = (4, 4)


def scoring_layer(config: InsertGNNConfig, input_size: int) -> nn.Linear:
    """Return the layer that gives a slot its score.

    A softmax ignores a bias. Its gradient would be rounding error alone, which Adam would turn into steps.
    """
    return nn.Linear(input_size, 1, bias=config.slot_loss == "binary")


def average_pooled(values: Tensor) -> Tensor:
    """Return `adaptive_avg_pool2d` to `POOLED_SHAPE`, which Apple's GPUs refuse unless the sizes divide."""
    rows, columns = (
        _averaging_matrix(*sizes).to(values) for sizes in zip(values.shape[-2:], POOLED_SHAPE, strict=True)
    )
    return rows @ values @ columns.T


def _averaging_matrix(size: int, pooled_size: int) -> Tensor:
    """Each output is the mean of the inputs that it overlaps, when both are stretched to one length."""
    inputs, outputs = torch.arange(size), torch.arange(pooled_size)[:, None]
    overlaps = (inputs * pooled_size < (outputs + 1) * size) & ((inputs + 1) * pooled_size > outputs * size)
    return overlaps / overlaps.sum(dim=1, keepdim=True)


class GlobalNetwork(nn.Module):
    """Graph attention over whole questions, with residual connections (section 4.2 of the paper)."""

    def __init__(self, config: InsertGNNConfig, input_size: int, edge_size: int | None) -> None:
        # It takes seconds to import, and every user of hf_lld imports this file.
        from torch_geometric.nn import GATConv

        super().__init__()
        self.dropout = nn.Dropout(config.dropout)
        self.activation = nn.LeakyReLU(config.negative_slope)
        input_sizes = [input_size, *[config.hidden_size * config.hidden_heads] * config.hidden_layers]
        self.layers = nn.ModuleList(
            GATConv(
                size,
                config.hidden_size,
                heads=config.hidden_heads if depth < config.hidden_layers else config.output_heads,
                concat=depth < config.hidden_layers,
                negative_slope=config.negative_slope,
                dropout=config.attention_dropout,
                edge_dim=edge_size,
                fill_value=0.0,
                residual=True,
            )
            for depth, size in enumerate(input_sizes)
        )

    def forward(self, nodes: Tensor, edges: Tensor, edge_features: Tensor | None) -> Tensor:
        for layer in self.layers:
            nodes = self.activation(layer(self.dropout(nodes), edges, edge_features))
        return nodes


class LocalNetwork(nn.Module):
    """One graph convolution network, shared by the sub-graphs of a slot and its two neighbours (section 4.3)."""

    def __init__(self, config: InsertGNNConfig) -> None:
        from torch_geometric.nn import GCNConv

        super().__init__()
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(
            GCNConv(config.hidden_size, config.hidden_size) for _ in range(config.hidden_layers + 1)
        )
        self.classifier = scoring_layer(config, POOLED_SHAPE[0] * POOLED_SHAPE[1])

    def forward(self, triples: Tensor) -> tuple[Tensor, Tensor]:
        """Map node features of shape `(slots, 3, width)` to the last layer's, and to a logit for each slot."""
        nodes = triples.flatten(0, 1)
        edges = triangle_edges(torch.arange(len(nodes), device=nodes.device).view(-1, 3))
        weights = nodes.new_ones(edges.shape[1])
        fingerprints = []
        for layer in self.layers:
            nodes = nodes + functional.relu(layer(self.dropout(nodes), edges, weights))
            fingerprints.append(nodes.view(triples.shape))
        pooled = average_pooled(torch.cat(fingerprints, dim=-1))
        return fingerprints[-1], self.classifier(pooled.flatten(1)).squeeze(-1)
