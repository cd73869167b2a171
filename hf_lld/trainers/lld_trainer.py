"""The LLD paper's training method."""

import numpy as np

from hf_lld.trainers.base import NoisyLabelTrainer
from hf_lld.trainers.batches import TokenRows
from hf_lld.trainers.lld_config import LLDConfig


class LLDTrainer(NoisyLabelTrainer):
    """A `Trainer` that adds the LLD pair term to the training loss: texts that are alike should be classed alike.

    It takes `Trainer`'s arguments. `args` may be stock `TrainingArguments`, or an [`LLDConfig`] to change the
    method's settings. Batches need `input_ids` and one class id a row; rows labelled -1 or -100 are set aside.
    Multi-label and token data need [`ConsensusTrainer`].
    Logs gain `cross_entropy` and `pair_loss`, whose sum is `loss`. The evaluation loss is the plain one.

    Example:

    ```python
    from hf_lld import LLDTrainer as Trainer

    Trainer(model=model, args=args, train_dataset=tokenized, processing_class=tokenizer).train()
    ```
    """

    config_class = LLDConfig

    def _fit(self, token_ids: TokenRows, labels: np.ndarray) -> None:
        self._hold_pair_term(token_ids, labels)
