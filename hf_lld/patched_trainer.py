"""The faults of the stock `Trainer` that we work round. Each has a test that fails once it is fixed upstream."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from huggingface_hub import CommitInfo
from transformers import PreTrainedModel, Trainer
from transformers.trainer import TRAINING_ARGS_NAME
from transformers.utils.hub import hf_api

IGNORED = -100

Batch = Mapping[str, torch.Tensor]


class PatchedTrainer(Trainer):
    """A `Trainer` for models whose loss is a mean over the rows that are not labelled `IGNORED`.

    Attributes:
        train_sampler: An order of rows to use in place of the stock ones, for which `Trainer` has no argument.
    """

    train_sampler: torch.utils.data.Sampler | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Classification heads accept `num_items_in_batch` and ignore it. Believing otherwise, the stock Trainer
        # multiplies their loss by the number of accumulation steps and of processes.
        self.model_accepts_loss_kwargs = False

    def get_batch_samples(
        self, epoch_iterator: Iterator[Batch], num_batches: int, device: torch.device
    ) -> tuple[list[Batch], torch.Tensor | None]:
        return super().get_batch_samples(map(self._without_filler, epoch_iterator), num_batches, device)

    def _without_filler(self, batch: Batch) -> Batch:
        """Unlabel the repeated rows with which Accelerate fills an epoch's last batch, so that no row counts twice."""
        state = self.accelerator.gradient_state
        if self.args.world_size == 1 or not state.end_of_dataloader or state.remainder <= 0 or "labels" not in batch:
            return batch
        labels = batch["labels"].clone()
        labels[max(state.remainder - self.args.process_index * len(labels), 0) :] = IGNORED
        return {**batch, "labels": labels}

    def _share_of_joint_batch(self, labels: torch.Tensor) -> torch.Tensor | float:
        """The factor on this process's mean loss that makes the processes' average the mean over all their rows."""
        if self.args.world_size == 1:
            return 1.0
        count = (labels != IGNORED).sum().float()
        return count / self.accelerator.reduce(count, "mean").clamp(min=1e-9)

    def _get_train_sampler(self, *args: Any, **kwargs: Any) -> torch.utils.data.Sampler | None:
        return self.train_sampler or super()._get_train_sampler(*args, **kwargs)

    def _get_grad_norm(self, model: torch.nn.Module, grad_norm: torch.Tensor | None = None) -> torch.Tensor | None:
        # Even without clipping the norm is computed, for the log, and that fails on a sparse gradient.
        if grad_norm is None and any(each.grad is not None and each.grad.is_sparse for each in model.parameters()):
            return None
        return super()._get_grad_norm(model, grad_norm=grad_norm)

    def whole_state_dict(self) -> dict[str, torch.Tensor] | None:
        """Gather the model's weights on the main process, however they are sharded. All must call this together.

        `save_model` saves none under ZeRO-3 or FSDP unless the launcher's settings happen to allow it.
        """
        if self.is_deepspeed_enabled and self.accelerator.state.deepspeed_plugin.zero_stage == 3:
            return self.model_wrapped._zero3_consolidated_16bit_state_dict()
        return self.accelerator.get_state_dict(self.model_wrapped if self.is_fsdp_enabled else self.model)

    def _save(self, *args: Any, **kwargs: Any) -> None:
        if not isinstance(self.model, PreTrainedModel):
            return super()._save(*args, **kwargs)
        # By default weights are saved under the names they were downloaded with, such as `LayerNorm.gamma`, and the
        # Trainer then skips them when it resumes or loads the best checkpoint. It passes no such option on.
        self.model.save_pretrained = partial(self.model.save_pretrained, save_original_format=False)
        try:
            return super()._save(*args, **kwargs)
        finally:
            del self.model.save_pretrained

    def push_to_hub(self, *args: Any, **kwargs: Any) -> CommitInfo:
        """Push as `Trainer.push_to_hub` does, without `training_args.bin`, and return the commit."""
        with _uploads_without_arguments():
            return super().push_to_hub(*args, **kwargs)

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        with _uploads_without_arguments():
            super()._push_from_checkpoint(checkpoint_folder)


@contextmanager
def _uploads_without_arguments() -> Iterator[None]:
    """Keep `training_args.bin` out of the Trainer's uploads, since it holds `hub_token` and local paths.

    The Trainer has no option for the files that it leaves out, so the pattern is added on the client that it uses.
    """
    client = hf_api()
    upload_folder = client.upload_folder

    def upload_without_arguments(*, ignore_patterns: Iterable[str] = (), **options: Any) -> object:
        return upload_folder(ignore_patterns=[*ignore_patterns, TRAINING_ARGS_NAME], **options)

    client.upload_folder = upload_without_arguments
    try:
        yield
    finally:
        del client.upload_folder
