"""The LLD paper's training method."""

from typing import ClassVar

import numpy as np
import torch

from hf_lld.distributed import gather_from_all
from hf_lld.trainers.base import NoisyLabelTrainer, Step
from hf_lld.trainers.joint_batch import gather_rows
from hf_lld.trainers.lld_config import LLDConfig, pair_loss_for
from hf_lld.trainers.text_similarity import fit_similarity
from hf_lld.trainers.training_rows import TrainingRows


class LLDTrainer(NoisyLabelTrainer):
    """A `Trainer` that adds the LLD pair term to the training loss: texts that are alike should be classed alike.

    It takes `Trainer`'s arguments. `args` may be stock `TrainingArguments`, or an [`LLDConfig`] to change the
    method's settings. Batches need `input_ids` and one class id a row; rows labelled -1 or -100 are set aside.
    Logs gain `cross_entropy` and `pair_loss`, whose sum is `loss`. The evaluation loss is the plain one.

    Example:

    ```python
    from hf_lld import LLDTrainer as Trainer

    Trainer(model=model, args=args, train_dataset=tokenized, processing_class=tokenizer).train()
    ```
    """

    config_class: ClassVar[type] = LLDConfig

    def _fit(self, rows: TrainingRows) -> None:
        if self.args.guidance_weight:
            labelled = np.flatnonzero(rows.labels >= 0)
            token_ids = [rows.token_ids[row] for row in labelled]
            self._similarity = fit_similarity(token_ids, rows.labels[labelled], self.args, self._tokenizer)
            self._pair_loss = pair_loss_for(self.args)

    def _pair_term(self, step: Step) -> torch.Tensor | None:
        if not self.args.guidance_weight:
            return None
        parts = gather_from_all(step.token_ids) if self.args.world_size > 1 else [step.token_ids]
        logits = gather_rows(step.logits.float(), [len(part) for part in parts])
        if not len(logits):
            return logits.sum()
        similarity = self._similarity([row for part in parts for row in part])
        return self.args.guidance_weight * self._pair_loss(logits, similarity)
