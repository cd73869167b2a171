"""Train a sentence insertion model on your own prose or questions."""

import argparse
import dataclasses
import logging
from pathlib import Path

from hf_lld.cli.options import add_push_options, check_push, push
from hf_lld.distributed import is_main_process, stop_sharding
from hf_lld.errors import InputError
from hf_lld.io.storage import require_unused_folder

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    add = parser.add_argument
    add("corpus", metavar="CORPUS", help="a text file, a folder of them, a table of texts, or questions with answers")
    add("--output-dir", required=True, metavar="DIR", help="a new or empty folder for the model")
    add("--preset", choices=("fast", "accurate", "large", "paper"), default="fast", help="default: %(default)s")
    add("--language-model", metavar="MODEL", help="another causal language model, or 'none'")
    add("--encoder", metavar="MODEL", help="another sentence-transformers model")
    add("--max-questions", type=int, default=2000, metavar="N", help="default: %(default)s")
    add("--validation-share", type=float, default=0.15, metavar="SHARE", help="for calibration (default: %(default)s)")
    add("--epochs", type=int, metavar="N", help="default: 30, or enough for 400 steps; 100 for the paper's preset")
    add("--batch-size", type=int, metavar="N", help="on each device (default: 64; 32 for the paper's preset)")
    add("--learning-rate", type=float, metavar="RATE", help="of the graph networks (default: the preset's)")
    add("--seed", type=int, metavar="N", help="default: 0; 1234 for the paper's preset")
    add_push_options(parser)
    add("--encoding", metavar="NAME", help="such as cp1254 (default: found from the bytes)")


def run(arguments: argparse.Namespace) -> None:
    """Train and save a model, print its accuracy on validation questions, and push it if asked to."""
    from hf_lld.insertion.jobs.settings import PAPER_SCHEDULE, Schedule
    from hf_lld.insertion.jobs.training_data import read_training_questions, split_questions

    def given(*names: str) -> dict:
        return {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}

    preset_schedule = PAPER_SCHEDULE if arguments.preset == "paper" else Schedule()
    schedule = dataclasses.replace(preset_schedule, **given("epochs", "batch_size", "learning_rate", "seed"))
    if arguments.max_questions < 2:
        raise InputError(f"--max-questions must be at least 2, not {arguments.max_questions}.")
    require_unused_folder(arguments.output_dir)
    check_push(arguments, _note_on_local_models(arguments))
    questions = read_training_questions(
        arguments.corpus, encoding=arguments.encoding, seed=schedule.seed, across_breaks=arguments.preset != "paper"
    )
    if len(questions) > arguments.max_questions:
        logger.info(f"Using the first {arguments.max_questions:,} of {len(questions):,} questions (--max-questions).")
    train, validation = split_questions(questions[: arguments.max_questions], arguments.validation_share, schedule.seed)

    from hf_lld.insertion.jobs.training import train_and_save
    from hf_lld.insertion.network.configuration_insertgnn import InsertGNNConfig

    frozen_models = given("encoder", "language_model")
    if str(arguments.language_model).lower() == "none":
        frozen_models["language_model"] = None
    if arguments.language_model is not None:
        # The order model knows only English, and another language model is most often for another language.
        frozen_models["order_model"] = None
    config = InsertGNNConfig.from_preset(arguments.preset, **frozen_models)
    name = Path(arguments.corpus).resolve().name
    # The network is far too small to gain from sharding, and is calibrated and saved as a whole.
    stop_sharding()
    result = train_and_save(train, validation, arguments.output_dir, config, schedule, name)
    if not is_main_process():
        return
    print("Validation accuracy: {:.1%} (95% interval {:.1%} to {:.1%})".format(result["accuracy"], *result["interval"]))
    if "language_model_alone" in result:
        print(f"The language model alone: {result['language_model_alone']:.1%}")
    print(f"Saved the model in {arguments.output_dir}")
    push(arguments)


def _note_on_local_models(arguments: argparse.Namespace) -> str:
    """A pushed model names its frozen models, and others cannot load one that is a folder on this machine."""
    folders = [name for name in (arguments.encoder, arguments.language_model) if name and Path(name).is_dir()]
    if not folders:
        return ""
    return (
        f"It needs {' and '.join(folders)}, which it names without the path and does not include. "
        "For others to use it, train with the frozen models' Hub ids."
    )
