"""From an audit of words with IOB2 tags back to a target for each token, written as the script writes its tags."""

import numpy as np

from hf_lld.audit.api import LabelAudit
from hf_lld.errors import InputError
from hf_lld.labels.classes import label_ids
from hf_lld.labels.kinds import iob
from hf_lld.labels.kinds.words import WordTask
from hf_lld.trainers.kinds.kind import SAME_ROWS
from hf_lld.trainers.rows.tokenized import TokenizedRows
from hf_lld.trainers.rows.words import Sentences
from hf_lld.trainers.targets import AuditTargets

# It keeps the logarithm of the noise matrix finite.
LEAST_COUNT = 1e-4


def token_targets(rows: TokenizedRows, audit: LabelAudit) -> AuditTargets:
    """Give each labelled token what the audit says of its word, in terms of the model's outputs."""
    sentences = rows.sentences
    word_probabilities, word_suggestions = _audit_by_word(rows, audit)
    tokens = np.flatnonzero((sentences.word_of >= 0) & (rows.labels >= 0))
    words = sentences.word_of[tokens]

    # Each type's I- tag comes right after its B- tag, so a move from B- to I- is a move by one class.
    is_written_inside = _begins_written_inside(sentences, tokens, word_suggestions)
    moved = np.where(is_written_inside, word_probabilities[words], 0)
    probabilities = word_probabilities[words] - moved + np.roll(moved, 1, axis=1)
    suggestions = word_suggestions[words]
    suggestions = np.where(is_written_inside[np.arange(len(tokens)), suggestions], suggestions + 1, suggestions)

    output_of = sentences.model_tags.output_of
    one_hot = np.eye(len(rows.names), dtype=np.float32)
    targets = one_hot[rows.labels]
    targets[tokens] = probabilities @ one_hot[output_of]
    corrected = rows.labels.copy()
    corrected[tokens] = output_of[suggestions]
    noise_matrix = _noise_matrix(targets[tokens], rows.labels[tokens])
    return AuditTargets(targets, corrected, noise_matrix, audit.data.is_reviewed, audit.data.dropped)


def _begins_written_inside(sentences: Sentences, tokens: np.ndarray, word_suggestions: np.ndarray) -> np.ndarray:
    """Return a mask of shape `(tokens, tags)` of the `B-` tags that the script would write as `I-` at each token.

    It does so on a word's later subwords, if its own labels show that habit. If it writes IOB1, it also does so
    wherever the word before is not of the same type.
    """
    words = sentences.word_of[tokens]
    tags = np.arange(len(sentences.model_tags.classes))
    is_inside = np.zeros((len(tokens), len(tags)), dtype=bool)

    is_later_subword = np.append(False, words[1:] == words[:-1])
    differs_from_word = sentences.token_tags[tokens] != sentences.word_tags[words]
    if differs_from_word[is_later_subword].any():
        is_inside[is_later_subword] = True

    is_first = sentences.task.is_first
    if iob.is_iob1(sentences.word_tags, is_first):
        type_before = iob.type_of(iob.previous(word_suggestions, is_first))[words]
        is_inside |= type_before[:, None] != iob.type_of(tags)
    return is_inside & iob.is_begin(tags)


def _noise_matrix(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Estimate how often each true class gets each label, from some tokens' labels and their true `probabilities`.

    Each class also counts one right label, so that a class that never occurs is taken to have no errors.
    """
    one_hot = np.eye(probabilities.shape[1], dtype=np.float32)
    counts = probabilities.T.astype(float) @ one_hot[labels] + one_hot + LEAST_COUNT
    return counts / counts.sum(axis=1, keepdims=True)


def _audit_by_word(rows: TokenizedRows, audit: LabelAudit) -> tuple[np.ndarray, np.ndarray]:
    """Return the audit's probabilities and its suggestion for each of the rows' words, in the rows' order of tags.

    The user may have made the audit, so it is checked first. It may have words that truncation cut from the rows.
    """
    sentences = rows.sentences
    task = sentences.task
    audit_task = audit.data.task
    own_tag_of = label_ids(audit.classes, sentences.model_tags.classes)
    if audit_task.name != WordTask.name or len(audit) != task.rows or (own_tag_of < 0).any():
        raise InputError("The audit has other rows or tags than the training set. Audit the training set itself.")
    is_longer = np.diff(task.starts) > np.diff(audit_task.starts)
    if is_longer.any():
        raise InputError(f"Training row {is_longer.argmax()} has more words than in the audit. {SAME_ROWS}")

    items = np.arange(task.items) + task.for_items(audit_task.starts[:-1] - task.starts[:-1])
    given = np.where(audit.given[items] >= 0, own_tag_of[audit.given[items]], -1)
    has_label = np.isin(np.arange(task.items), sentences.word_of[rows.labels >= 0])
    differs = has_label & (audit.reviewed[items] < 0) & (given != sentences.iob2_tags)
    if differs.any():
        raise InputError(f"Training row {task.row_of(differs.argmax())} has other tags than in the audit. {SAME_ROWS}")

    probabilities = np.zeros((task.items, len(sentences.model_tags.classes)), dtype=np.float32)
    probabilities[:, own_tag_of] = audit.probabilities[items]
    return probabilities, np.where(audit.suggested[items] >= 0, own_tag_of[audit.suggested[items]], -1)
