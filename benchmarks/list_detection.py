"""How well the audit and cleanlab rank wrong tags and wrong entity tags, on the same vectors."""

import numpy as np
from cleanlab.multilabel_classification import rank as tag_rank
from cleanlab.token_classification import rank as word_rank
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold

from benchmarks.support.lists import entity_f1, entity_set, seed_count, tag_f1, tag_set, with_changed_rows
from benchmarks.support.runner import grid
from benchmarks.support.tables import mean, spread, table
from hf_lld import audit_labels
from hf_lld.audit.evidence.space import centred_unit_vectors
from hf_lld.audit.evidence.tokens import Spellings
from hf_lld.audit.options import DEFAULT_ENCODER
from hf_lld.features.encoder import embed_texts, embed_words

CHANGED_SHARE = 0.2
METHODS = ("self_confidence", "normalized_margin")
PLANS = grid(seed=[1, 2, 3], dataset=["nlupp-banking", "goemotions", "wikigold"])


def run(dataset, seed):
    results = _entities(dataset, seed) if dataset == "wikigold" else _tags(dataset, seed)
    return {name: round(float(value), 4) for name, value in results.items()}


def _tags(dataset, seed):
    texts, truth = tag_set(dataset)
    vectors, given = embed_texts(texts, DEFAULT_ENCODER), with_changed_rows(truth, CHANGED_SHARE, seed)
    audit, wrong = audit_labels(texts, given.astype(int).tolist(), embeddings=vectors), given != truth
    features, rows = centred_unit_vectors(vectors, np.arange(len(texts))), np.arange(len(texts))

    def probabilities_at(strength):
        present = np.column_stack([_out_of_sample(features, tag, rows, strength, seed)[:, 1] for tag in given.T])
        return present, -np.log(np.where(given, present, 1 - present).clip(1e-9)).mean()

    # With two classes, the margin ranks as self-confidence does.
    lists, probabilities = [np.flatnonzero(row).tolist() for row in given], _tuned(probabilities_at)
    by_row = (
        tag_rank.get_label_quality_scores(lists, probabilities, aggregator_kwargs={"method": method})
        for method in ("exponential_moving_average", "softmin")
    )
    by_tag = tag_rank.get_label_quality_scores_per_class(lists, probabilities)
    return {
        **_precisions(audit, wrong.any(axis=1), wrong.ravel(), by_row, [by_tag.ravel()]),
        "given_f1": tag_f1(truth, given),
        "suggested_f1": tag_f1(truth, audit.suggested.reshape(truth.shape) == 1),
    }


def _entities(dataset, seed):
    sentences, given, truth = entity_set(dataset)
    vectors = embed_words(sentences, DEFAULT_ENCODER)
    # Rules made these labels, which is what `guess` is for.
    audit = audit_labels(sentences, given, embeddings=vectors, errors="guess")
    task, wrong = audit.data.task, np.concatenate(given) != np.concatenate(truth)
    # The encoder sees no capitals, so cleanlab's classifier also gets the audit's features of spelling.
    features = np.hstack([centred_unit_vectors(vectors, np.arange(task.items)), Spellings.of(task).shapes / 2])
    labels = np.unique(audit.given, return_inverse=True)[1]

    def probabilities_at(strength):
        probabilities = _out_of_sample(features, labels, task.for_items(np.arange(task.rows)), strength, seed)
        return probabilities, -np.log(probabilities[np.arange(task.items), labels].clip(1e-9)).mean()

    tags, probabilities = (np.split(each, task.starts[1:-1]) for each in (labels, _tuned(probabilities_at)))
    scores = [
        word_rank.get_label_quality_scores([own.tolist() for own in tags], probabilities, token_score_method=method)
        for method in METHODS
    ]
    by_row, by_word = [rows for rows, _ in scores], [np.concatenate(words) for _, words in scores]
    return {
        **_precisions(audit, task.any_item(wrong), wrong, by_row, by_word),
        "given_f1": entity_f1(truth, given),
        "suggested_f1": entity_f1(truth, audit.suggested_labels),
    }


def _out_of_sample(features, labels, rows, strength, seed):
    """Five-fold logistic regression. A row's items share a fold."""
    probabilities = np.zeros((len(labels), max(int(labels.max()) + 1, 2)))
    for _, held_out in KFold(5, shuffle=True, random_state=seed).split(np.unique(rows)):
        is_out = np.isin(rows, held_out)
        if len(classes := np.unique(labels[~is_out]).astype(int)) == 1:
            probabilities[is_out, classes[0]] = 1
            continue
        model = LogisticRegression(C=strength, max_iter=300, tol=1e-4).fit(features[~is_out], labels[~is_out])
        probabilities[np.ix_(is_out, classes)] = model.predict_proba(features[is_out])
    return probabilities


def _tuned(probabilities_at):
    """The probabilities at the penalty with the best out-of-sample log loss."""
    best, least_loss = None, np.inf
    for strength in 3.0 ** np.arange(6):
        probabilities, loss = probabilities_at(strength)
        if loss > least_loss:
            break
        best, least_loss = probabilities, loss
    return best


def _precisions(audit, wrong_rows, wrong_items, row_qualities, item_qualities):
    """cleanlab is credited with the best of its rankings, picked with the answers in hand."""
    return {
        "rows": average_precision_score(wrong_rows, audit.scores),
        "items": average_precision_score(wrong_items, audit.item_scores),
        "cleanlab_rows": max(average_precision_score(wrong_rows, -quality) for quality in row_qualities),
        "cleanlab_items": max(average_precision_score(wrong_items, -quality) for quality in item_qualities),
    }


def ranking_table(runs):
    cells = {
        "Seeds": seed_count,
        "By tag or word: audit": spread("items", ".3f"),
        "cleanlab": spread("cleanlab_items", ".3f"),
        "By row: audit": spread("rows", ".3f"),
        "cleanlab ": spread("cleanlab_rows", ".3f"),
        "F1 of the labels: as given": mean("given_f1"),
        "cleaned": mean("suggested_f1"),
    }
    return table(runs, {"Data": "{dataset}"}, cells)
