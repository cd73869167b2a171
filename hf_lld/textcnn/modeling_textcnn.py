"""Kim's (2014) convolutional classifier. This file is copied beside saved weights, so it must not import hf_lld."""

import os
from typing import Any, Self

import torch
from huggingface_hub import CommitInfo, create_repo
from torch import nn
from torch.nn import functional
from transformers import PreTrainedModel, initialization
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import can_return_tuple

from .configuration_textcnn import TextCNNConfig
from .textcnn_card import push_card_if_missing, write_card_if_missing

RANDOM_VECTOR_RANGE = 0.25
RANDOM_WEIGHT_RANGE = 0.01
# Before torch 2.10, `embedding_bag` has no kernel for Apple's GPUs.
DEVICES_WITHOUT_BAGS = ("mps",)


class MaxNormLinear(nn.Linear):
    """A linear layer whose weights for each output are rescaled whenever their l2 norm exceeds `max_norm`.

    The stock Trainer has no place for a projection after the optimizer's step, so it happens before the weights are
    next used. Only training stores the result: evaluating or saving in between leaves a run exactly as it was.
    """

    def __init__(self, in_features: int, out_features: int, max_norm: float | None) -> None:
        super().__init__(in_features, out_features)
        self.max_norm = max_norm

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        if self.max_norm is None:
            return super().forward(features)
        shrink = (self.max_norm / self.weight.detach().norm(dim=1, keepdim=True)).clamp(max=1).to(self.weight.dtype)
        if not self.training:
            return functional.linear(features, self.weight * shrink, self.bias)
        # Through `.data`, so that two forward passes can share one backward pass.
        self.weight.data.mul_(shrink)
        return super().forward(features)


class _MaximumOverWindows(torch.autograd.Function):
    """Only the strongest window of each filter has a gradient, so the backward pass visits no other."""

    @staticmethod
    def forward(context: Any, vectors: torch.Tensor, weight: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
        width, num_filters, _ = weight.shape
        # Multiplying once for each distinct word, not for each position, saves most of the work on a padded batch.
        responses = functional.linear(vectors, weight.flatten(0, 1)).view(-1, num_filters).to(weight.dtype)
        # Every text gets a window of padding alone, so further padding cannot change the maximum.
        windows = functional.pad(words, (width, width - 1)).unfold(1, width, 1)
        rows = (windows * width + torch.arange(width, device=words.device)).flatten(0, 1)
        has_bags = rows.device.type not in DEVICES_WITHOUT_BAGS
        maps = functional.embedding_bag(rows, responses, mode="sum") if has_bags else responses[rows].sum(dim=1)
        maxima, strongest = maps.view(len(words), -1, num_filters).max(dim=1)
        chosen = windows.transpose(1, 2).gather(2, strongest[:, None].expand(-1, width, -1))
        context.save_for_backward(vectors, weight, chosen)
        return maxima

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        vectors, weight, chosen = context.saved_tensors
        width, num_filters, _ = weight.shape
        # ReLU and dropout leave most gradients at zero.
        texts, filters = gradient.nonzero(as_tuple=True)
        words = chosen[texts, :, filters].flatten()
        taps = (filters[:, None] + num_filters * torch.arange(width, device=filters.device)).flatten()
        factors = gradient[texts, filters].repeat_interleave(width)
        for_vectors = _weighted_sums(weight.flatten(0, 1), taps, factors, words, len(vectors))
        for_weight = _weighted_sums(vectors, words, factors, taps, width * num_filters)
        return for_vectors, for_weight.view_as(weight), None


def _weighted_sums(
    table: torch.Tensor, rows: torch.Tensor, factors: torch.Tensor, targets: torch.Tensor, count: int
) -> torch.Tensor:
    """For each of `count` targets, the sum of `factors * table[rows]` over the entries that name it."""
    table = table.to(torch.promote_types(table.dtype, torch.float32))
    factors = factors.to(table.dtype)
    if table.device.type in DEVICES_WITHOUT_BAGS:
        return table.new_zeros(count, table.shape[1]).index_add_(0, targets, factors[:, None] * table[rows])
    targets, order = targets.int().sort(stable=True)
    starts = torch.searchsorted(targets, torch.arange(count, dtype=targets.dtype, device=targets.device))
    return functional.embedding_bag(rows[order], table, starts, mode="sum", per_sample_weights=factors[order])


class PooledConvolution(nn.Module):
    """Filters of one width slid over zero-padded texts, followed by the maximum over time."""

    def __init__(self, embedding_size: int, num_filters: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(width, num_filters, embedding_size))
        self.bias = nn.Parameter(torch.empty(num_filters))

    def forward(self, vectors: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
        """Map `words` `(batch, length)`, rows of `vectors` of which row 0 is zero, to `(batch, num_filters)`."""
        return _MaximumOverWindows.apply(vectors, self.weight, words) + self.bias


class TextCNNForSequenceClassification(PreTrainedModel):
    """The classifier of "Convolutional Neural Networks for Sentence Classification" (Kim, 2014).

    Word vectors pass through filters of several widths, ReLU, the maximum over time, dropout and a linear layer. A
    text's logits depend neither on padding nor on the other texts of its batch.

    Args:
        config: A [`TextCNNConfig`].
    """

    config_class = TextCNNConfig
    _input_embed_layer = "embeddings"
    # The loss is a mean over the batch, which the Trainer must divide by the accumulation steps.
    accepts_loss_kwargs = False

    def __init__(self, config: TextCNNConfig) -> None:
        super().__init__(config)
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size, padding_idx=config.pad_token_id)
        self.convolutions = nn.ModuleList(
            PooledConvolution(config.embedding_size, config.num_filters, width) for width in config.filter_widths
        )
        self.dropout = nn.Dropout(config.dropout)
        num_features = config.num_filters * len(config.filter_widths)
        self.classifier = MaxNormLinear(num_features, config.num_labels, config.max_norm)
        self.post_init()
        self.train()

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding):
            initialization.uniform_(module.weight, -RANDOM_VECTOR_RANGE, RANDOM_VECTOR_RANGE)
        elif isinstance(module, PooledConvolution | MaxNormLinear):
            initialization.uniform_(module.weight, -RANDOM_WEIGHT_RANGE, RANDOM_WEIGHT_RANGE)
            initialization.zeros_(module.bias)

    def train(self, mode: bool = True) -> Self:
        """Set the mode, and freeze static word vectors: loading thaws every parameter, and then calls this."""
        if self.config.static_embeddings:
            self.embeddings.requires_grad_(False)
        return super().train(mode)

    @can_return_tuple
    def forward(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        **kwargs: Any,
    ) -> SequenceClassifierOutput:
        """Classify a batch.

        Args:
            input_ids: Token ids of shape `(batch, length)`. The length may be 0.
            attention_mask: 1 for words and 0 for padding. The padding token is ignored in any case.
            labels: Class indices of shape `(batch,)`. Rows labelled -100 are left out of the loss.
            **kwargs: `return_dict=False` gives a tuple. Other inputs, such as `token_type_ids`, are ignored.

        Returns:
            `logits` of shape `(batch, num_labels)` and, given labels, the mean cross-entropy as `loss`.
        """
        input_ids = input_ids.long()  # A batch of empty texts arrives as floats.
        is_word = input_ids != self.config.pad_token_id
        if attention_mask is not None:
            is_word &= attention_mask.bool()
        distinct_ids, positions = input_ids[is_word].unique(return_inverse=True)
        vectors = functional.pad(self.embeddings(distinct_ids), (0, 0, 1, 0))
        words = torch.zeros_like(input_ids).masked_scatter(is_word, positions + 1)

        features = torch.cat([convolution(vectors, words) for convolution in self.convolutions], dim=1).relu()
        # Kim scales down at test time and torch scales up in training. The norm limit is meant for Kim's scale.
        logits = self.classifier(self.dropout(features) * (1 - self.config.dropout))
        loss = None if labels is None else self._cross_entropy(logits, labels)
        return SequenceClassifierOutput(loss=loss, logits=logits)

    def _cross_entropy(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        if self.config.num_labels < 2 or self.config.problem_type not in (None, "single_label_classification"):
            raise ValueError("TextCNN picks one class of several. Regression and multi-label need another model.")
        return functional.cross_entropy(logits.float(), labels)

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Save as any `PreTrainedModel` does, and add a model card unless the folder has one.

        With `push_to_hub=True`, a new repository is private unless `private=False`.
        """
        if kwargs.get("push_to_hub"):
            kwargs["private"] = kwargs.get("private") is not False
        super().save_pretrained(save_directory, *args, **kwargs)
        is_main_process = args[0] if args else kwargs.get("is_main_process", True)
        if self.should_save_on_this_rank(is_main_process) and os.path.isdir(save_directory):
            write_card_if_missing(save_directory, self.config)
            if kwargs.get("push_to_hub") and not kwargs.get("create_pr"):
                name = kwargs.get("repo_id", os.path.basename(save_directory))
                token = kwargs.get("token")
                push_card_if_missing(create_repo(name, token=token, exist_ok=True).repo_id, None, token, self.config)

    def push_to_hub(self, repo_id: str, *, private: bool | None = None, **kwargs: Any) -> CommitInfo:
        """Push as any `PreTrainedModel` does, and add a model card unless the repository has one.

        A new repository is private unless `private=False`. Push the model before its tokenizer, whose vocabulary lists
        every word of the training texts, and whose own method would make a public repository.
        """
        commit = super().push_to_hub(repo_id, private=private is not False, **kwargs)
        revision = commit.pr_revision or kwargs.get("revision")
        push_card_if_missing(commit.repo_url.repo_id, revision, kwargs.get("token"), self.config)
        return commit
