"""One progress bar for a whole training run."""

from tqdm.auto import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments


class ProgressBar(TrainerCallback):
    """Shows the latest loss and validation `metric` beside the bar, where the stock one prints a line for each."""

    def __init__(self, metric: str) -> None:
        self.logged_as = f"eval_{metric}"
        self.shown: dict[str, str] = {}

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object
    ) -> None:
        self.bar = tqdm(
            desc="Training",
            total=state.max_steps,
            initial=state.global_step,
            unit="step",
            mininterval=1,
            disable=not state.is_world_process_zero,
        )

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        self.bar.update()

    def on_log(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, logs: dict[str, float], **_: object
    ) -> None:
        if "loss" in logs:
            self.shown["loss"] = f"{logs['loss']:.3f}"
        if self.logged_as in logs:
            self.shown["validation"] = f"{logs[self.logged_as]:.1%}"
        self.bar.set_postfix(self.shown, refresh=False)

    def on_train_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        self.bar.close()
