"""Training on what the audit believes."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import datasets
import numpy as np
import torch
from accelerate.utils import broadcast
from transformers import TrainerCallback, TrainerControl, TrainerState

from hf_lld.audit.auditing import run_audit
from hf_lld.audit.result import LabelAudit
from hf_lld.errors import InputError
from hf_lld.io.storage import PathLike
from hf_lld.labels.review_files import with_reviews
from hf_lld.labels.texts import LabelledTexts
from hf_lld.mended_trainer import Batch
from hf_lld.trainers.base import NoisyLabelTrainer, Step
from hf_lld.trainers.batches import TokenRows, class_labels, decode, select_rows, token_rows
from hf_lld.trainers.consensus_config import ConsensusConfig
from hf_lld.trainers.head_start import fit_layer, last_layer_inputs
from hf_lld.trainers.training_rows import random_state_restored

logger = logging.getLogger(__name__)

HEAD_START_BATCH_SIZE = 8
HEAD_START_ROWS = 640
HEAD_START_ROWS_PER_CLASS = 20


class ConsensusTrainer(NoisyLabelTrainer):
    """A `Trainer` that audits the training labels first, and then trains on what it believes them to be.

    It takes `Trainer`'s arguments. `args` may be stock `TrainingArguments`, or a [`ConsensusConfig`]. Each row's
    target is a probability for each class: at first the audit's, and more and more the model's own judgement of
    the row's label. Where the audit finds no noise, that is the given label. The evaluation loss is the plain one.

    Args:
        reviewed: Labels that a person has checked: a file from the audit's page, or `{row: label}`. Rows count from
            0 in `train_dataset`; a label is a class id or a name from the model's `id2label`.
        audit: A finished audit of `train_dataset`, row for row, to use in place of a new one.

    Attributes:
        audit: The [`LabelAudit`] of the training rows, once training has begun.

    Example:

    ```python
    from hf_lld import ConsensusTrainer as Trainer

    trainer = Trainer(model=model, args=args, train_dataset=tokenized, processing_class=tokenizer)
    trainer.train()
    trainer.audit.save("audit")
    ```
    """

    config_class = ConsensusConfig

    def __init__(
        self,
        *args: Any,
        reviewed: PathLike | Mapping[int, int | str] | None = None,
        audit: LabelAudit | None = None,
        **kwargs: Any,
    ) -> None:
        if reviewed is not None and audit is not None:
            raise InputError("Give reviewed or audit, not both. To use both, pass reviewed to audit_labels.")
        super().__init__(*args, **kwargs)
        self.audit = self._given_audit = audit
        self._reviewed = reviewed
        self._warned: set[str] = set()
        self.add_callback(_HeadStart(self))

    def _fit(self, token_ids: TokenRows, labels: np.ndarray) -> None:
        labels = np.maximum(labels, -1)
        classes = self._model_setting("num_labels") or int(labels.max()) + 1
        self.audit = audit = self._given_audit or self._audit(token_ids, labels, classes)
        if len(audit) != len(labels) or audit.probabilities.shape[1] != classes:
            raise InputError(
                f"The audit has {len(audit)} rows and {audit.probabilities.shape[1]} classes, and the training set "
                f"{len(labels)} and {classes}. Audit the training set itself."
            )
        trusted = audit.reviewed >= 0
        if (trusted & (labels < 0)).any():
            self._warn_once("Reviewed rows without a label in train_dataset inform the audit, but are not trained on.")
        if (differs := ~trusted & (labels >= 0) & (audit.given != labels)).any():
            raise InputError(
                f"Training row {differs.argmax()} has another class id than in the audit. Audit the same rows in the "
                "same order, with class ids as labels."
            )
        # A row is known by its tokens and label, which every dataset and collator passes on. An id column they may not.
        self._row_of = {_key(token_ids[row], labels[row]): row for row in np.argsort(trusted, kind="stable").tolist()}
        self._channel = torch.from_numpy(audit.channel).float()
        self._fades = not trusted.any()
        self._hold_pair_term(token_ids, np.where(trusted, audit.reviewed, labels))

    def _audit(self, token_ids: TokenRows, labels: np.ndarray, classes: int) -> LabelAudit:
        id2label = self._model_setting("id2label") or {}
        names = [str(id2label.get(position, position)) for position in range(classes)]
        if names == [f"LABEL_{position}" for position in range(classes)]:
            names = [str(position) for position in range(classes)]
        texts, encoder = self._original_texts(), self.args.encoder
        tokenizer = self._tokenizer if texts is None else None
        if tokenizer is not None:
            texts = decode(token_ids, tokenizer)
        data = with_reviews(
            LabelledTexts.of(texts, labels, names), self._reviewed, accept_ids=True, tokenizer=tokenizer
        )
        if texts is None:
            if encoder:
                logger.warning("Auditing token ids without the encoder. Pass processing_class=tokenizer to use it.")
            data, encoder = replace(data, columns={"text": [" ".join(map(str, row)) for row in token_ids]}), None
        return run_audit(data, encoder=encoder)

    def _original_texts(self) -> list[str] | None:
        """The dataset's `text` column, if it is the only text. Decoding loses case and spacing, but covers pairs."""
        if not isinstance(self.train_dataset, datasets.Dataset):
            return None
        features = self.train_dataset.features
        strings = [name for name, kind in features.items() if "string" in str(getattr(kind, "dtype", ""))]
        if strings != ["text"]:
            return None
        return [text or "" for text in self.train_dataset.with_format(None)["text"][:]]

    def _audited_targets(self, token_ids: TokenRows, labels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The audit's probabilities for some labelled rows, and which of those rows it has seen."""
        assert self.audit is not None
        rows = np.array([self._row_of.get(_key(*row), -1) for row in zip(token_ids, labels.tolist(), strict=True)])
        if (rows < 0).any():
            self._warn_once(
                "Some training rows were not in the audit, as happens with random augmentation or a very long "
                "stream. The model alone judges their labels."
            )
        targets = torch.from_numpy(self.audit.probabilities[rows]).to(labels.device)
        return targets, torch.from_numpy(rows >= 0).to(labels.device)

    def _label_loss(self, step: Step, cross_entropy: torch.Tensor) -> torch.Tensor:
        logits = step.logits.float()
        audited, seen = self._audited_targets(step.token_ids, step.labels)
        # Cross-entropy to this has the gradient of the given label's likelihood through the noise channel.
        own = (logits.detach() + self._channel.to(logits.device).T[step.labels].log()).softmax(dim=-1)
        progress = self.state.global_step / max(self.state.max_steps, 1) if self._fades else 0
        audit_weight = seen[:, None] * (1 - (1 - self.args.final_audit_weight) * progress)
        targets = audit_weight * audited + (1 - audit_weight) * own
        if self.compute_loss_func is not None:
            # The user's loss takes class ids. It is scaled as the stock method scales it.
            own_loss = self.compute_loss_func(
                step.outputs, targets.argmax(dim=-1), num_items_in_batch=step.num_items_in_batch
            )
            return own_loss * (self.args.world_size if self.args.average_tokens_across_devices else 1)
        loss = partial(torch.nn.functional.cross_entropy, logits, label_smoothing=self.args.label_smoothing_factor)
        if self.state.global_step < 5 and not torch.isclose(cross_entropy.float(), loss(step.labels), rtol=0.03):
            self._warn_once(
                "The model computes a loss of its own, which ConsensusTrainer replaces with cross-entropy. "
                "To keep class weights or another loss, pass it as compute_loss_func."
            )
        return loss(targets)

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning(message)

    def _start_head(self) -> None:
        targets = []

        def labelled_inputs() -> Iterator[Batch]:
            limit = max(HEAD_START_ROWS, HEAD_START_ROWS_PER_CLASS * len(self._channel))
            for batch in self._training_batches(min(HEAD_START_BATCH_SIZE, self.args.train_batch_size), limit):
                batch = self._prepare_inputs(batch)
                labels = class_labels(batch)
                if (labelled := labels >= 0).any():
                    batch = select_rows(batch, labelled)
                    audited, seen = self._audited_targets(token_rows(batch, self._pad_token_id), labels[labelled])
                    given = torch.nn.functional.one_hot(labels[labelled], len(self._channel))
                    targets.append(torch.where(seen[:, None], audited, given))
                    yield {name: value for name, value in batch.items() if name != "labels"}

        with random_state_restored():
            # With dropout on, so that the layer does not lean on differences that dropout will drown.
            found = last_layer_inputs(self.model.train(), labelled_inputs())
        if found is not None:
            layer, features = found
            fit_layer(layer, features, torch.cat(targets))
            broadcast([layer.weight.data, layer.bias.data])

    def _method_section(self) -> str:
        section = super()._method_section()
        return section if self.audit is None else f"{section}\n{self.audit}\n"


class _HeadStart(TrainerCallback):
    """Runs after `model_init` and after any checkpoint is loaded."""

    def __init__(self, trainer: ConsensusTrainer) -> None:
        self.start_head = trainer._start_head

    def on_train_begin(
        self, args: ConsensusConfig, state: TrainerState, control: TrainerControl, model: torch.nn.Module, **_: object
    ) -> None:
        # A body that starts at random changes fast, and a head fitted to it would only hold it back.
        is_pretrained = bool(getattr(model, "name_or_path", ""))
        weights_are_sharded = args.deepspeed or args.fsdp
        if args.head_start and state.global_step == 0 and is_pretrained and not weights_are_sharded:
            self.start_head()


def _key(token_ids: np.ndarray, label: int) -> int:
    return hash((token_ids.tobytes(), int(label)))
