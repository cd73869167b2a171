import pytest
from transformers import TrainingArguments

from hf_lld.trainers.consensus_config import ConsensusConfig
from hf_lld.trainers.consensus_trainer import ConsensusTrainer
from hf_lld.trainers.lld_config import LLDConfig
from hf_lld.trainers.lld_trainer import LLDTrainer
from tests.tiny import noisy_dataset, tiny_bert, tiny_tokenizer

# Plain SGD without clipping shows any error of scale in the weights; Adam would hide it.
ARGUMENTS = {
    "per_device_train_batch_size": 8,
    "max_steps": 4,
    "learning_rate": 0.1,
    "optim": "sgd",
    "max_grad_norm": 0,
    "logging_steps": 1,
    "save_strategy": "no",
    "disable_tqdm": True,
    "use_cpu": True,
    "dataloader_pin_memory": False,
}
CONFIGS = {LLDTrainer: (LLDConfig, {}), ConsensusTrainer: (ConsensusConfig, {"encoder": None})}


@pytest.fixture(params=[LLDTrainer, ConsensusTrainer], ids=["lld", "consensus"])
def trainer_class(request):
    return request.param


@pytest.fixture
def build(tmp_path):
    """Build a trainer on tiny parts. `settings` go to its config, and other keywords to the trainer."""

    def build(trainer_class, settings=None, **parts):
        config_class, defaults = CONFIGS.get(trainer_class, (TrainingArguments, {}))
        args = config_class(**{"output_dir": tmp_path / "out", **ARGUMENTS, **defaults, **(settings or {})})
        defaults = {"args": args, "train_dataset": noisy_dataset(), "processing_class": tiny_tokenizer()}
        if "model_init" not in parts:
            defaults["model"] = tiny_bert()
        return trainer_class(**{**defaults, **parts})

    return build
