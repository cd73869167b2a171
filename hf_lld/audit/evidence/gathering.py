"""Which evidence an audit uses, given what the user brought and which encoder they chose."""

import logging
from collections.abc import Sequence

from hf_lld.audit.encoders import can_read, chosen_encoder, split_encoder
from hf_lld.audit.evidence.evidence import Encoder, Evidence, Words, vectors_in
from hf_lld.audit.options import AUTO, MULTILINGUAL_ENCODER
from hf_lld.audit.review.queue import FIRST_DISPUTES
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.texts import LabelledTexts

logger = logging.getLogger(__name__)


def gather_evidence(
    data: LabelledTexts,
    own: Sequence[Evidence],
    encoder: str | None,
    instructions: str | None,
    device: str | None,
    notices: bool,
) -> list[Evidence]:
    """List the words, the vectors and the rest of the user's `own` evidence, as far as each is there.

    The `encoder` runs on the `device`, unless the user brought vectors. `notices` allows warnings about it.
    """
    evidence = list(own)
    name = None
    if encoder and data.columns and vectors_in(own) is None:
        name = chosen_encoder(encoder, data, instructions)
    if notices:
        _warn_of_encoder(name, data, instructions)
    if name:
        evidence.insert(0, Encoder.for_task(name, data, instructions, device).encode(data))
    # Counts of single words add nothing to their vectors.
    are_words_covered = isinstance(data.task, WordTask) and vectors_in(evidence) is not None
    if data.columns and not are_words_covered:
        evidence.insert(0, Words())
    return evidence


def _warn_of_encoder(name: str | None, data: LabelledTexts, instructions: str | None) -> None:
    """Say, before the texts are encoded, if the encoder cannot read them or will not follow the instructions."""
    if not can_read(name, data.texts):
        other = "an encoder for their language" if name == MULTILINGUAL_ENCODER else f"the encoder {AUTO!r}"
        logger.warning(
            f"The encoder {name} does not seem to know the texts' language, so labels are ranked, and none is "
            f"corrected. Review the first {FIRST_DISPUTES} rows of the queue, or use {other}."
        )
    _, reader = split_encoder(name or "")
    if instructions and not reader:
        logger.warning(
            "The audit does not use the instructions: they are only for the model that reads pairs of English texts."
        )
