"""The LLD paper's training method."""

from dataclasses import replace

from hf_lld.trainers.base import Fit, NoisyLabelTrainer
from hf_lld.trainers.lld_config import LLDConfig
from hf_lld.trainers.pair_term import fit_pair_term
from hf_lld.trainers.rows.tokenized import TokenizedRows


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

    def _fit_method(self, fit: Fit, rows: TokenizedRows) -> Fit:
        """Fit the pair term to the labels as given."""
        return replace(fit, pair_term=fit_pair_term(rows.token_ids, rows.labels, self.args, rows.tokenizer))
