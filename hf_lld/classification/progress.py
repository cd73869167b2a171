"""The progress bar of `hf-lld train`."""

from tqdm.auto import tqdm
from transformers import TrainerCallback, TrainerState


class ProgressBar(TrainerCallback):
    """Shows the latest loss and validation `metric` beside the bar, where the stock one prints a line for each."""

    def __init__(self, metric: str) -> None:
        self.logged_as = f"eval_{metric}"
        self.shown: dict[str, str] = {}

    def on_train_begin(self, args: object, state: TrainerState, control: object, **_: object) -> None:
        """Open the bar at the step from which training starts. Only the main process shows it."""
        self.bar = tqdm(
            desc="Training",
            total=state.max_steps,
            initial=state.global_step,
            unit="step",
            mininterval=1,
            disable=not state.is_world_process_zero,
        )

    def on_step_end(self, *_: object, **__: object) -> None:
        """Move the bar on by one step."""
        self.bar.update()

    def on_log(self, *_: object, logs: dict[str, float], **__: object) -> None:
        """Show any new loss or validation score beside the bar."""
        if "loss" in logs:
            self.shown["loss"] = f"{logs['loss']:.3f}"
        if self.logged_as in logs:
            self.shown["validation"] = f"{logs[self.logged_as]:.1%}"
        self.bar.set_postfix(self.shown, refresh=False)

    def on_train_end(self, *_: object, **__: object) -> None:
        """Close the bar."""
        self.bar.close()
