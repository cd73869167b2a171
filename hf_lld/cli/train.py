"""Train a text classifier on labels that are partly wrong."""

import argparse
from dataclasses import asdict, fields
from typing import Any

from hf_lld.audit.options import AUDIT_FILES, AUTO, DEFAULT_ENCODER, Expectations
from hf_lld.audit.output.next_steps import from_anywhere
from hf_lld.classification.recipe import METHODS, METRICS, TEXTCNN, Recipe
from hf_lld.cli import options
from hf_lld.distributed import is_main_process
from hf_lld.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    add = parser.add_argument
    add("data", metavar="DATA", help=options.DATA_HELP)
    add("--output-dir", required=True, metavar="DIR", help="a new or empty folder for the model")
    add(
        "--model",
        default=Recipe.model,
        help=f"the model to train: a Hub id, a folder, or '{TEXTCNN}' (default: auto, which chooses by the texts' "
        "language)",
    )
    add(
        "--method",
        choices=METHODS,
        default=Recipe.method,
        help="'consensus' trains on the audited labels, 'lld' adds the LLD paper's term to the loss, and 'plain' "
        "trains on the labels as given (default: %(default)s)",
    )
    add(
        "--validation",
        metavar="FILE",
        help="a validation set with right labels. It picks the best checkpoint, and confirms or rejects a pattern of "
        "errors",
    )
    add("--test", metavar="FILE", help="a test set with right labels, which is scored once at the end")
    add("--test-split", metavar="NAME", help="the test set's split, in --test or else in DATA (default: test)")
    options.add_audit_options(parser)
    add("--resume", action="store_true", help="finish an interrupted run in DIR")
    options.add_push_options(parser)

    add = parser.add_argument_group("training").add_argument
    add("--seed", type=int, default=Recipe.seed, metavar="N", help="the random seed (default: %(default)s)")
    add(
        "--epochs",
        type=float,
        metavar="N",
        help="the number of passes over the data (default: 3, or 10 for TextCNN, or up to 20 for a small set of tags "
        "or entities)",
    )
    add(
        "--batch-size",
        type=int,
        metavar="N",
        help="the batch size on each device (default: 32, or 16 for under 2,000 rows, or 50 for TextCNN)",
    )
    add("--learning-rate", type=float, metavar="RATE", help="the learning rate (default: chosen by the model's size)")
    add(
        "--max-length",
        type=int,
        metavar="TOKENS",
        help="the most tokens to read of each text (default: as many as the model can)",
    )
    add(
        "--validation-share",
        type=float,
        default=0.1,
        metavar="SHARE",
        help="the share of the rows to hold out for validation, if there is no --validation (default: 0.1)",
    )
    add(
        "--metric",
        type=_metric,
        choices=METRICS,
        default=Recipe.metric,
        help="the score that picks the best checkpoint (default: %(default)s, or micro_f1 for tags, or entity_f1 for "
        "entities)",
    )
    add("--word-vectors", metavar="SOURCE", help="TextCNN's word vectors: a word2vec or GloVe file, or a Hub model")
    add(
        "--guidance-weight",
        type=float,
        metavar="WEIGHT",
        help="the weight of the LLD term in the loss (default: 1 for lld, 0 for consensus)",
    )
    add(
        "--noise-rate",
        type=float,
        metavar="SHARE",
        help="the share of labels that you believe are wrong. It only sets the LLD term's threshold (default: 0.2)",
    )
    options.add_reading_options(parser)
    parser.set_defaults(default_of=parser.get_default)


def run(arguments: argparse.Namespace) -> None:
    """Train the classifier, print its scores, and push it if that was asked for."""
    if arguments.validation and arguments.validation_share not in (0, arguments.default_of("validation_share")):
        raise InputError("--validation takes the place of the rows that --validation-share holds out. Give one.")
    settings = _method_settings(arguments)
    names = [field.name for field in fields(Recipe) if field.name in arguments]
    recipe = Recipe(settings=settings, **{name: getattr(arguments, name) for name in names})

    from hf_lld.classification.card import scores_summary
    from hf_lld.classification.families import family_of
    from hf_lld.classification.training import train_from_file

    options.check_push(arguments, family_of(recipe.model).reveals)
    metrics = train_from_file(
        arguments.data,
        arguments.output_dir,
        recipe,
        options.reading_options(arguments),
        validation=arguments.validation,
        test=arguments.test,
        test_split=arguments.test_split,
        reviewed=arguments.reviewed,
        validation_share=arguments.validation_share,
        resume=arguments.resume,
        flags=_flags_to_repeat(arguments),
    )
    if not is_main_process():
        return
    summary = scores_summary(metrics)
    if summary:
        print(summary)
    print(f"Saved the model in {arguments.output_dir}")
    if METHODS[arguments.method].audits:
        print(f"See the report on the labels in {arguments.output_dir.rstrip('/')}/report.html")
    options.push(arguments, leave_out=AUDIT_FILES)


def _method_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Gather the flags that are settings of the method. Those of the audit are refused if the method has none."""
    settings = {name: getattr(arguments, name) for name in ("guidance_weight", "noise_rate")}
    settings = {name: value for name, value in settings.items() if value is not None}
    audit_settings = dict(asdict(options.expectations(arguments)).items() - asdict(Expectations()).items())
    if METHODS[arguments.method].audits:
        return settings | {"encoder": arguments.encoder, **audit_settings}
    unused = list(audit_settings)
    if arguments.encoder not in (AUTO, DEFAULT_ENCODER, None):
        unused.append("encoder")
    if unused:
        flag = unused[0].replace("_", "-")
        raise InputError(f"--{flag} would do nothing with --method {arguments.method}. Use --method consensus.")
    return settings


def _metric(name: str) -> str:
    """Return our name for a metric that the user may have spelt in another way."""
    name = name.lower().replace("-", "_")
    # With one class a text, micro-F1 is the accuracy.
    if name in ("micro_f1", "f1_micro", "entity_f1"):
        return Recipe.metric
    return "macro_f1" if name in ("f1", "f1_macro") else name


def _flags_to_repeat(arguments: argparse.Namespace) -> list[str]:
    """Return the flags that the audit's page adds to its command for training again."""
    paths = ("model", "validation", "test", "word_vectors")
    training = ("seed", "epochs", "batch_size", "learning_rate", "max_length", "guidance_weight", "noise_rate")
    flags = []
    for name in (*paths, *training, "validation_share", "metric", "test_split"):
        value = getattr(arguments, name)
        if value != arguments.default_of(name):
            flags += [f"--{name.replace('_', '-')}", from_anywhere(value) if name in paths else str(value)]
    return flags
