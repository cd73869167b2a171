"""Train a text classifier on labels that are partly wrong."""

import argparse
from dataclasses import asdict, fields

from hf_lld.audit.options import AUDIT_FILES, AUTO, DEFAULT_ENCODER, Expectations
from hf_lld.audit.output.next_steps import from_anywhere
from hf_lld.classification.recipe import METHODS, METRICS, TEXTCNN, Recipe
from hf_lld.cli import options
from hf_lld.distributed import is_main_process
from hf_lld.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help=options.DATA_HELP)
    add("--output-dir", required=True, metavar="DIR", help="a new or empty folder for the model")
    add("--model", default=Recipe.model, help=f"a Hub id, a folder, or '{TEXTCNN}' (default: auto, by the language)")
    add("--method", choices=METHODS, default=Recipe.method, help="default: %(default)s")
    add("--validation", metavar="FILE", help="rows with right labels: they pick the checkpoint, and check a pattern")
    add("--test", metavar="FILE", help="rows with right labels, scored once at the end")
    add("--test-split", metavar="NAME", help="the split of --test, or else of DATA, to score (default: test)")
    options.add_audit_options(parser)
    add("--resume", action="store_true", help="finish an interrupted run in DIR")
    options.add_push_options(parser)

    add = parser.add_argument_group("training").add_argument
    add("--seed", type=int, default=Recipe.seed, metavar="N", help="default: %(default)s")
    add(
        "--epochs",
        type=float,
        metavar="N",
        help="default: 3; 10 for TextCNN; up to 20 for few rows of tags or entities",
    )
    add("--batch-size", type=int, metavar="N", help="on each device (default: 32; 16 under 2,000 rows; TextCNN 50)")
    add("--learning-rate", type=float, metavar="RATE", help="default: chosen by the model's size")
    add("--max-length", type=int, metavar="TOKENS", help="default: as many as the model can read")
    add(
        "--validation-share",
        type=float,
        default=0.1,
        metavar="SHARE",
        help="held out unless --validation (default: 0.1)",
    )
    add(
        "--metric",
        type=_metric,
        choices=METRICS,
        default=Recipe.metric,
        help="of the best checkpoint (default: %(default)s, or for tags micro_f1, and for entities entity_f1)",
    )
    add("--word-vectors", metavar="SOURCE", help="for TextCNN: a word2vec or GloVe file, or a Hub model")
    add("--guidance-weight", type=float, metavar="WEIGHT", help="of the LLD term (default: 1 for lld, 0 for consensus)")
    add("--noise-rate", type=float, metavar="SHARE", help="picks the LLD term's threshold (default: 0.2)")
    options.add_reading_options(parser)
    parser.set_defaults(default_of=parser.get_default)


def run(arguments: argparse.Namespace) -> None:
    if arguments.validation and arguments.validation_share not in (0, arguments.default_of("validation_share")):
        raise InputError("--validation takes the place of the rows that --validation-share holds out. Give one.")
    settings = {name: getattr(arguments, name) for name in ("guidance_weight", "noise_rate")}
    settings = {name: value for name, value in settings.items() if value is not None}
    told = dict(asdict(options.expectations(arguments)).items() - asdict(Expectations()).items())
    if METHODS[arguments.method].audits:
        settings |= {"encoder": arguments.encoder, **told}
    elif useless := [*told, *(["encoder"] if arguments.encoder not in (AUTO, DEFAULT_ENCODER, None) else [])]:
        flag = useless[0].replace("_", "-")
        raise InputError(f"--{flag} would do nothing with --method {arguments.method}. Use --method consensus.")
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
    if summary := scores_summary(metrics):
        print(summary)
    print(f"Saved the model in {arguments.output_dir}")
    if METHODS[arguments.method].audits:
        print(f"See the suspect labels in {arguments.output_dir.rstrip('/')}/report.html")
    options.push(arguments, leave_out=AUDIT_FILES)


def _metric(name: str) -> str:
    name = name.lower().replace("-", "_")
    # With one class a text, micro-F1 is the accuracy.
    if name in ("micro_f1", "f1_micro", "entity_f1"):
        return Recipe.metric
    return "macro_f1" if name in ("f1", "f1_macro") else name


def _flags_to_repeat(arguments: argparse.Namespace) -> list[str]:
    """What the audit's page adds to its command for training again."""
    paths = ("model", "validation", "test", "word_vectors")
    training = ("seed", "epochs", "batch_size", "learning_rate", "max_length", "guidance_weight", "noise_rate")
    flags = []
    for name in (*paths, *training, "validation_share", "metric", "test_split"):
        if (value := getattr(arguments, name)) != arguments.default_of(name):
            flags += [f"--{name.replace('_', '-')}", from_anywhere(value) if name in paths else str(value)]
    return flags
