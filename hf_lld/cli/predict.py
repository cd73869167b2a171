"""Label texts with a trained classifier."""

import argparse

from hf_lld.cli.options import DATA_HELP, add_reading_options, reading_options
from hf_lld.distributed import is_main_process
from hf_lld.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument("model", metavar="MODEL", help="a folder from `hf-lld train`, or a Hub id")
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument(
        "--output",
        required=True,
        metavar="FILE",
        help="where to write the input's rows, which gain the columns predicted_label and confidence. The extension "
        "sets the format",
    )
    parser.add_argument(
        "--probabilities", action="store_true", help="also add a column probability_NAME for each class or tag"
    )
    parser.add_argument(
        "--split", default="test", help="the split to read, if the data has several (default: %(default)s)"
    )
    add_reading_options(parser, with_labels=False)


def run(arguments: argparse.Namespace) -> None:
    """Run the command. It raises `InputError` for a model, an input or an output that cannot be used."""
    from hf_lld.classification.prediction import predict_file

    reading = reading_options(arguments)
    rows = predict_file(
        arguments.model,
        arguments.data,
        arguments.output,
        reading,
        arguments.split,
        probabilities=arguments.probabilities,
    )
    if is_main_process():
        print(f"Wrote {counted(rows, 'prediction')} to {arguments.output}")
