"""Run `train`, a resumed `train`, `predict` and a script under the launcher's sharding, and record what happened.

Usage: sharded_run.py FILES OUTPUT. Accelerate shards only on accelerators, so this first makes it do so on CPUs.
"""

import gc
import json
import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import torch
from accelerate.state import AcceleratorState, PartialState
from accelerate.utils import DistributedType

from hf_lld import ConsensusConfig, ConsensusTrainer
from hf_lld.classification import training
from hf_lld.classification.progress import ProgressBar
from hf_lld.distributed import gather_from_all, is_main_process, sharing_work, wait_for_all
from hf_lld.features.encoder import embed_texts
from hf_lld.trainers.kinds import inference
from tests.cli.commands import read_csv, run
from tests.tiny import noisy_dataset, tiny_bert, tiny_tokenizer

# A run has four steps, with a checkpoint after each. It is copied as if it had been killed after this one.
KILLED_AFTER = 2


def shard_on_cpus():
    stock_init = AcceleratorState.__init__

    def init(self, *args, **kwargs):
        stock_init(self, *args, **kwargs)
        if self.distributed_type != DistributedType.MULTI_CPU:
            return
        if kwargs.get("fsdp_plugin") is not None:
            self.distributed_type = PartialState._shared_state["distributed_type"] = DistributedType.FSDP
            self.fsdp_plugin = kwargs["fsdp_plugin"]
        elif kwargs.get("deepspeed_plugin") is not None:
            import deepspeed

            # This would compile an extension for shared memory.
            deepspeed.comm.torch.build_shm_op = lambda: None
            deepspeed.comm.init_distributed("gloo", auto_mpi_discovery=False)
            self.distributed_type = PartialState._shared_state["distributed_type"] = DistributedType.DEEPSPEED
            self.deepspeed_plugins = kwargs["deepspeed_plugin"]
            self.deepspeed_plugins.set_mixed_precision(self._mixed_precision)
            self._mixed_precision = "no"
            self.deepspeed_plugins.select(_from_accelerator_state=True)

    AcceleratorState.__init__ = init


def sharding_of(trainer):
    """Name the distributed type, and say whether this process holds only a part of the weights."""
    weight = trainer.model.get_input_embeddings().weight
    is_sharded = hasattr(weight, "ds_id") or hasattr(weight, "to_local")
    return [trainer.accelerator.distributed_type.value, is_sharded]


def train(files, folder, *flags):
    words = ["train", files / "train.csv", "--test", files / "test.csv", "--output-dir", folder, "--encoder", "none"]
    assert run(*words, "--epochs", 2, "--batch-size", 72, "--learning-rate", 0.05, *flags) == 0


def watch_training(files, record):
    """Have each run record its sharding, its steps, and what its model predicts before it is saved."""
    stock_train = training._train

    def train_and_predict(trainer, *others):
        record["steps"] = []
        stock_train(trainer, *others)
        record["sharding"] = sharding_of(trainer)
        texts = [row["text"] for row in read_csv(files / "test.csv")]
        trainer.model.eval()
        with torch.no_grad():
            logits = trainer.model_wrapped(**trainer.processing_class(texts, padding=True, return_tensors="pt")).logits
        record["probabilities"] = logits.softmax(dim=-1).tolist()

    def copy_if_killed_here(_, args, state, *rest, **options):
        record["steps"].append(state.global_step)
        folder = Path(args.output_dir).parent
        if state.global_step == KILLED_AFTER + 1 and folder.name == "unbroken" and is_main_process():
            shutil.copytree(folder, folder.with_name("resumed"))

    training._train = train_and_predict
    ProgressBar.on_step_end = copy_if_killed_here


def run_commands(files, output, watched):
    """Train, resume a copy whose last checkpoint is cut short, and predict."""
    train(files, output / "unbroken", "--model", files / "base")
    record = dict(watched)
    if is_main_process():
        last = output / f"resumed/checkpoints/checkpoint-{KILLED_AFTER}"
        largest = max((file for file in last.rglob("*.*") if file.suffix != ".py"), key=os.path.getsize)
        largest.write_bytes(largest.read_bytes()[:-100])
    train(files, output / "resumed", "--model", files / "base", "--resume")
    record["resumed steps"] = watched["steps"]

    with sharing_work():
        wait_for_all()
    # A command of its own starts with no state.
    AcceleratorState._reset_state(reset_partial_state=True)
    with mock.patch.object(inference, "_batch_logits", wraps=inference._batch_logits) as batch_logits:
        assert run("predict", output / "unbroken", files / "test.csv", "--output", output / "new.csv") == 0
    with sharing_work():
        record["rows predicted"] = gather_from_all(len(batch_logits.call_args.args[2]["input_ids"]))
    return record


def run_script(files, output):
    """The arguments come first, as in most scripts, so the encoder loads while the launcher's settings are in force."""
    settings = {"max_steps": 1, "eval_strategy": "steps", "eval_steps": 1, "per_device_eval_batch_size": 16}
    # A script must agree with the launcher's DeepSpeed settings itself, as with the stock Trainer.
    settings["max_grad_norm"] = 0.5
    args = ConsensusConfig(output, encoder=str(files / "base"), save_strategy="no", use_cpu=True, **settings)
    rows = {"train_dataset": noisy_dataset(400), "eval_dataset": noisy_dataset(61)}
    trainer = ConsensusTrainer(tiny_bert(), args, processing_class=tiny_tokenizer(), **rows)
    trainer.train()
    audited_set = trainer._fit.scorer.sets[""]
    predicted = trainer.predict(rows["eval_dataset"]).predictions.argmax(axis=1)
    accuracies = [trainer.state.log_history[0]["eval_audited_accuracy"], (predicted == audited_set.audited).mean()]
    # These come from the cache, where both processes put their share.
    vectors = embed_texts(trainer.audit.texts, args.encoder)
    return {"sharding": sharding_of(trainer), "accuracies": accuracies, "vectors": vectors.tolist()}


def main(files, output):
    shard_on_cpus()
    # Every full collection would walk the imported libraries' objects again, and Trainer asks for many.
    gc.freeze()
    watched = {}
    watch_training(files, watched)
    records = {"commands": {"first": run_commands(files, output / "first", watched)}}
    if "FSDP_STATE_DICT_TYPE" in os.environ:
        # FSDP has two forms of checkpoint, and a second launch would take longer than the runs themselves.
        os.environ["FSDP_STATE_DICT_TYPE"] = "FULL_STATE_DICT"
        records["commands"]["gathered"] = run_commands(files, output / "gathered", watched)
    records["script"] = run_script(files, output / "script")
    train(files, output / "textcnn", "--model", "textcnn", "--epochs", 0.5)
    records["textcnn"] = watched["sharding"]
    if is_main_process():
        (output / "records.json").write_text(json.dumps(records))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
