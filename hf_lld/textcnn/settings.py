"""Kim's (2014) optimisation settings, in the forms that the Trainer takes."""

from typing import Any

from hf_lld.textcnn.adadelta import RowSkippingAdadelta

KIM_TRAINING_ARGUMENTS: dict[str, Any] = {
    "learning_rate": 1.0,
    "lr_scheduler_type": "constant",
    "warmup_steps": 0,
    "weight_decay": 0.0,
    "max_grad_norm": 0.0,
    "per_device_train_batch_size": 50,
}

# The Trainer does not hand `learning_rate` to an optimizer given this way, so the rate is stated here too.
KIM_OPTIMIZER: tuple[type, dict[str, Any]] = (RowSkippingAdadelta, {"lr": 1.0, "rho": 0.95, "eps": 1e-6})
