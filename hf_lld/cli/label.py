"""Ask a language model for each row's class. This sends the texts to its server."""

import argparse

from hf_lld.cli import options
from hf_lld.distributed import is_main_process
from hf_lld.io.chat.address import DEFAULT_URL, Address
from hf_lld.io.chat.asking import CONCURRENCY, TIMEOUT_SECONDS, Chat
from hf_lld.io.chat.settings import MAX_TOKENS
from hf_lld.io.storage import require_own_file
from hf_lld.wording import counted

COLUMN = "llm_label"
CONFIDENCE_COLUMN = "llm_confidence"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    add = parser.add_argument
    add("data", metavar="DATA", help=options.DATA_HELP)
    add("--llm", required=True, metavar="MODEL", help="the model's name on the server")
    add(
        "--output",
        required=True,
        metavar="FILE",
        help=f"where to write the table, which gains the column {COLUMN}, and {CONFIDENCE_COLUMN} if the server gives "
        "probabilities",
    )
    add("--base-url", metavar="URL", help=f"an OpenAI-compatible server (default: OPENAI_BASE_URL, or {DEFAULT_URL})")
    add(
        "--api-key-env",
        metavar="NAME",
        help="the environment variable that holds the server's key (default: OPENAI_API_KEY, which is sent only to "
        "OpenAI and to OPENAI_BASE_URL)",
    )
    add(
        "--max-tokens",
        type=int,
        default=MAX_TOKENS,
        metavar="N",
        help="the most tokens in a reply, including any reasoning (default: %(default)s)",
    )
    add("--reasoning-effort", metavar="LEVEL", help="how long a reasoning model thinks, such as none, low or high")
    add(
        "--max-rows",
        type=int,
        metavar="N",
        help="ask about at most N rows: first the unlabelled ones, then those whose labels are most doubtful",
    )
    add(
        "--concurrency",
        type=int,
        default=CONCURRENCY,
        metavar="N",
        help="how many requests to send at once (default: %(default)s)",
    )
    add(
        "--timeout",
        type=float,
        default=TIMEOUT_SECONDS,
        metavar="SECONDS",
        help="how long to wait for a reply before trying again (default: %(default)g)",
    )
    options.add_encoder_options(parser)
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Ask the language model about each row, and write the table with its answers."""
    require_own_file(arguments.output, inputs=[arguments.data])
    chat = Chat(
        arguments.llm,
        Address(arguments.base_url, api_key=None, api_key_env=arguments.api_key_env),
        max_tokens=arguments.max_tokens,
        reasoning_effort=arguments.reasoning_effort,
        concurrency=arguments.concurrency,
        timeout=arguments.timeout,
    )
    from hf_lld.classification.cleaning import write_like_input
    from hf_lld.classification.labelling import label_table
    from hf_lld.io.table_writing import require_room, require_table_format, with_added_columns
    from hf_lld.io.tables import read_table

    require_table_format(arguments.output)
    table = read_table(arguments.data, encoding=arguments.encoding)
    require_room(arguments.output, table.columns)
    reading = options.reading_options(arguments)
    labels = label_table(table, reading, chat, arguments.instructions, arguments.max_rows, arguments.encoder)
    if not is_main_process():
        return

    added: dict[str, list[object]] = {COLUMN: [label.name for label in labels]}
    has_confidence = any(label.confidence is not None for label in labels)
    # An earlier run's confidence must not seem to belong to the new labels.
    if has_confidence or CONFIDENCE_COLUMN in table.columns:
        added[CONFIDENCE_COLUMN] = [label.confidence for label in labels]
    write_like_input(arguments.output, with_added_columns(table.columns, added), table.source)
    answered = [label for label in labels if label.name is not None]
    print(f"Wrote {counted(len(table), 'row')} to {arguments.output}, {len(answered):,} with an {COLUMN}.")
