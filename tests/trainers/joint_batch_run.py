"""Train each kind of run, on however many processes were launched, and save the weights and the logs."""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

from hf_lld.distributed import rank_and_world_size, sharing_work
from hf_lld.trainers.consensus_trainer import ConsensusTrainer
from hf_lld.trainers.lld_trainer import LLDTrainer
from tests.list_mistakes import NOISY_ENTITIES, NOISY_TAGS, entity_dataset, entity_parts, tag_dataset, tag_model
from tests.tiny import noisy_dataset, tiny_bert, tiny_tokenizer, weights_of


def summed_loss(outputs, labels, num_items_in_batch):
    return torch.nn.functional.cross_entropy(outputs.logits, labels, reduction="sum") / num_items_in_batch


# With 16 rows a step, the last has 3 (the second process gets only filler) or 11 (it gets some).
CASES = {
    "lld": (LLDTrainer, 35, {}, {}),
    "lld, partly filled": (LLDTrainer, 43, {}, {}),
    "lld, accumulated": (LLDTrainer, 59, {"gradient_accumulation_steps": 2}, {}),
    "lld, own loss": (LLDTrainer, 43, {"gradient_accumulation_steps": 2}, {"compute_loss_func": summed_loss}),
    "consensus": (ConsensusTrainer, 163, {"encoder": None}, {}),
    "tags": (ConsensusTrainer, 99, {"encoder": None, "guidance_weight": 0}, {}),
    "entities": (ConsensusTrainer, 107, {"encoder": None, "guidance_weight": 0}, {}),
}


def parts_of(name, rows):
    if name == "entities":
        return entity_parts(entity_dataset(NOISY_ENTITIES[:rows]))
    model, data = (
        (tag_model(), tag_dataset(NOISY_TAGS[:rows])) if name == "tags" else (tiny_bert(), noisy_dataset(rows))
    )
    return {"model": model, "train_dataset": data, "processing_class": tiny_tokenizer()}


def train_all(folder):
    with sharing_work():
        rank, world_size = rank_and_world_size()
    weights, logs = {}, {"world_size": world_size}
    for name, (trainer_class, rows, settings, options) in CASES.items():
        args = trainer_class.config_class(
            folder,
            per_device_train_batch_size=16 // world_size,
            num_train_epochs=2,
            optim="sgd",
            learning_rate=0.02,
            max_grad_norm=0,
            guidance_reduction="sum",
            logging_steps=1,
            save_strategy="no",
            use_cpu=True,
            disable_tqdm=True,
            **{"guidance_weight": 1.0, **settings},
        )
        trainer = trainer_class(args=args, **parts_of(name, rows), **options)
        trainer.train()
        weights[name] = weights_of(trainer.model)
        logs[name] = [
            log.get(term, 0)
            for log in trainer.state.log_history[:-1]
            for term in ("loss", "cross_entropy", "pair_loss")
        ]
    if rank == 0:
        save_file(weights, Path(folder) / "weights.safetensors")
        (Path(folder) / "logs.json").write_text(json.dumps(logs))


if __name__ == "__main__":
    train_all(sys.argv[1])
