"""TextCNN's configuration. This file is copied beside saved weights, so it must not import hf_lld."""

from typing import Any

from transformers import PreTrainedConfig

FORMAT_VERSION = 1


class TextCNNConfig(PreTrainedConfig):
    """The configuration of a [`TextCNNForSequenceClassification`]. The defaults are those of Kim (2014).

    Args:
        vocab_size: The number of token ids.
        embedding_size: The width of a word vector.
        filter_widths: How many words each group of filters spans.
        num_filters: The number of feature maps for each width.
        dropout: The probability of dropping a pooled feature in training.
        max_norm: The largest l2 norm of a class's weights in the classifier, or `None` for no limit.
        static_embeddings: Whether the word vectors stay fixed in training.
        pad_token_id: The id of the padding token.
        format_version: The layout of the saved model. Saving sets it, and loading checks it.

    Example:

    ```python
    >>> config = TextCNNConfig(vocab_size=5000, num_labels=3)
    >>> model = TextCNNForSequenceClassification(config)
    ```
    """

    model_type = "hf_lld_textcnn"

    vocab_size: int = 30000
    embedding_size: int = 300
    filter_widths: list[int] | tuple[int, ...] = (3, 4, 5)
    num_filters: int = 100
    dropout: float = 0.5
    max_norm: float | None = 3.0
    static_embeddings: bool = False
    pad_token_id: int = 0
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This TextCNN has format version {self.format_version}, and this hf_lld reads up to "
                f"{FORMAT_VERSION}; upgrade hf_lld."
            )
        self.filter_widths = list(self.filter_widths)
        if not self.filter_widths or min(self.filter_widths) < 1:
            raise ValueError(f"filter_widths must hold one or more positive widths, not {self.filter_widths}.")
        for name in ("vocab_size", "embedding_size", "num_filters"):
            if getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 1, not {getattr(self, name)}.")
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, not {self.dropout}.")
        if self.max_norm is not None and self.max_norm <= 0:
            raise ValueError(f"max_norm must be positive, or None for no limit, not {self.max_norm}.")
        super().__post_init__(**kwargs)
