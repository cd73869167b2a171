"""What the text alone says about a slot: where it lies, and whether the words on its two sides point back."""

import re

import numpy as np

from hf_lld.insertion.questions import Question

POINTS_BACK = re.compile(
    r"^(\S+ ){0,3}(this|these|those|such|they|their|its|another|other|others|both|latter|former)\b"
    r"|^(it|he|she|his|her|that|but|yet|and|so|then|here|still|first|second|third|finally|later|one)\b"
    r"|\b(however|therefore|thus|hence|also|instead|moreover|furthermore|nevertheless|nonetheless|consequently"
    r"|similarly|likewise|indeed|for example|for instance|in addition|in contrast|by contrast|as a result|in fact"
    r"|in other words|on the other hand|in turn)\b",
    re.IGNORECASE,
)
# About a sentence.
FOLLOWING_CHARACTERS = 150


def slot_flags(question: Question, format_version: int) -> np.ndarray:
    """A row for each slot that is read. Format 1 has only the first two columns.

    Args:
        question: With parts as plain text, and a blank line at each paragraph break.
        format_version: That of the network.
    """
    parts, sentence_points = question.parts, bool(POINTS_BACK.search(question.sentence))
    rows = []
    for slot in question.slots_to_read:
        before, after = parts[slot], parts[slot + 1]
        in_passage = [slot == 0 and not before, slot == question.slot_count - 1 and not after]
        in_paragraph = [before.endswith("\n"), after.startswith("\n")]
        opens = in_passage[0] or in_paragraph[0]
        next_points = bool(POINTS_BACK.search(after.partition("\n")[0][:FOLLOWING_CHARACTERS]))
        cues = [opens and sentence_points, next_points, opens and next_points, sentence_points and next_points]
        rows.append(in_passage if format_version == 1 else [*in_passage, *in_paragraph, *cues])
    return np.array(rows)
