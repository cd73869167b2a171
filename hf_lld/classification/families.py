"""The kinds of classifier, and all that differs between them in training."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
from transformers import AutoConfig, PreTrainedModel, Trainer
from transformers.trainer_pt_utils import get_length_grouped_indices

from hf_lld.classification.models import Classifier, load_classifier
from hf_lld.classification.recipe import TEXTCNN, Recipe
from hf_lld.errors import InputError
from hf_lld.io.hub import explain_load_errors
from hf_lld.patched_trainer import PatchedTrainer
from hf_lld.textcnn.building import build_textcnn
from hf_lld.textcnn.settings import KIM_OPTIMIZER, KIM_TRAINING_ARGUMENTS
from hf_lld.trainers.kinds.kind import LabelKind

SMALL_MODEL_PARAMETERS = 50_000_000
SMALL_DATA_ROWS = 2_000


class LengthGroupedOrder(torch.utils.data.Sampler):
    """Shuffles a trainer's rows so that those of a batch are alike in their `length` column.

    The stock `group_by_length` shuffles with the generator that dropout also draws from. After the first epoch,
    processes then disagree on the order, and a resumed run gets another one. It also shuffles evaluation rows.
    """

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.lengths = trainer.train_dataset["length"][:]

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[int]:
        """Yield this epoch's order, which depends only on the seed and the epoch."""
        args = self.trainer.args
        epoch = int(self.trainer.state.epoch or 0)
        generator = torch.Generator().manual_seed((args.seed + 1_000_003 * epoch) % 2**32)
        joint_batch_size = args.train_batch_size * args.gradient_accumulation_steps * args.world_size
        return iter(get_length_grouped_indices(self.lengths, joint_batch_size, generator=generator))


class Family:
    """A pretrained transformer from the Hub or a folder. Other families say where they differ from it."""

    # Once an epoch is too seldom: a model can pass its best and start to memorise the noise within one.
    checks_per_epoch: ClassVar[int] = 2
    # Such a model takes a recipe's word vectors and preprocessing, and is saved with its source files.
    built_from_texts: ClassVar[bool] = False
    # What a saved model gives away of the training data.
    reveals: ClassVar[str] = ""
    gains_from_bf16: ClassVar[bool] = True
    has_attention: ClassVar[bool] = True
    can_be_sharded: ClassVar[bool] = True

    def title(self, model: str) -> str:
        """Return the model's name for the card, without the path to a folder."""
        return Path(model).name if Path(model).is_dir() else model

    def check(self, recipe: Recipe, kind: LabelKind) -> None:
        """Refuse a model or a setting that would fail after the audit."""
        if recipe.word_vectors:
            raise InputError(f"--word-vectors is for --model {TEXTCNN}; a transformer brings its own.")
        with explain_load_errors(recipe.model):
            config = AutoConfig.from_pretrained(recipe.model)
        if not kind.fits_model(config):
            raise InputError(f"{recipe.model} cannot tag words. Choose another model, or leave --model out.")
        (_, tokenizer), _ = load_classifier(recipe.model, kind.model_class, ignore_mismatched_sizes=True)
        added = tokenizer.num_special_tokens_to_add(pair=True)
        if recipe.max_length is not None and recipe.max_length <= added:
            raise InputError(f"--max-length must be above {added}, the number of tokens that the tokenizer may add.")

    def new_classifier(
        self, recipe: Recipe, texts: Sequence[str], classes: Sequence[str], kind: LabelKind
    ) -> Classifier:
        """Load the pretrained model with a head for the `classes`."""
        classifier, _ = load_classifier(
            recipe.model,
            kind.model_class,
            id2label=dict(enumerate(classes)),
            label2id={name: position for position, name in enumerate(classes)},
            problem_type=kind.problem_type,
            ignore_mismatched_sizes=True,
            # Small updates vanish in weights that were published in half precision.
            dtype=torch.float32,
        )
        return classifier

    def batch_size(self, rows: int) -> int:
        """Return the default batch size for so many training rows."""
        return 16 if rows < SMALL_DATA_ROWS else 32

    def arguments(self, model: PreTrainedModel) -> dict[str, Any]:
        """Return the default training arguments, which a recipe may replace."""
        return {
            "num_train_epochs": 3,
            "learning_rate": 5e-5 if model.num_parameters() < SMALL_MODEL_PARAMETERS else 2e-5,
            "warmup_steps": 0.1,
            "weight_decay": 0.01,
            "per_device_eval_batch_size": 64,
        }

    def adapt(self, trainer: PatchedTrainer) -> None:
        """Set up what training arguments cannot: here, the order of the rows and the kernel for attention."""
        trainer.train_sampler = LengthGroupedOrder(trainer)
        if trainer.accelerator.mixed_precision == "bf16" and trainer.args.device.type == "cpu":
            # A CPU has no fused kernel for attention with dropout, and torch's substitute multiplies in float32.
            trainer.model.set_attn_implementation("eager")


class TextCNNFamily(Family):
    """Kim's TextCNN, which is built anew from the training texts.

    Its rows are not grouped by length. Padding costs it little, and grouping costs accuracy where length hints at the
    class.
    """

    checks_per_epoch = 4
    built_from_texts = True
    reveals = "TextCNN's vocabulary lists every word of your training texts."
    gains_from_bf16 = False
    has_attention = False
    # Its optimizer and its limit on the weights' norm need whole tensors.
    can_be_sharded = False

    def title(self, model: str) -> str:
        """Return the model's name for the card."""
        return "Kim's TextCNN"

    def check(self, recipe: Recipe, kind: LabelKind) -> None:
        """Refuse any labels but classes."""
        if not kind.has_one_class:
            raise InputError(
                f"TextCNN gives a text one class, and these rows have {kind.wording.labels}. Leave --model out."
            )

    def new_classifier(
        self, recipe: Recipe, texts: Sequence[str], classes: Sequence[str], kind: LabelKind
    ) -> Classifier:
        """Build a TextCNN whose vocabulary is that of the texts."""
        return build_textcnn(texts, classes, word_vectors=recipe.word_vectors, preprocessing=recipe.preprocessing)

    def batch_size(self, rows: int) -> int:
        """Return Kim's batch size."""
        return KIM_TRAINING_ARGUMENTS["per_device_train_batch_size"]

    def arguments(self, model: PreTrainedModel) -> dict[str, Any]:
        """Return Kim's training arguments, which a recipe may replace."""
        return {**KIM_TRAINING_ARGUMENTS, "num_train_epochs": 10, "per_device_eval_batch_size": 256}

    def adapt(self, trainer: PatchedTrainer) -> None:
        """Give the trainer Kim's optimizer, and sparse gradients where they work."""
        args = trainer.args
        optimizer, settings = KIM_OPTIMIZER
        trainer.optimizer_cls_and_kwargs = (optimizer, {**settings, "lr": args.learning_rate})
        # This saves three passes over the whole table in each step.
        trainer.model.embeddings.sparse = args.world_size == 1 and args.device.type == "cpu" and not args.max_grad_norm


def family_of(model: str) -> Family:
    """Return the family of a recipe's model."""
    return TextCNNFamily() if model == TEXTCNN else Family()
