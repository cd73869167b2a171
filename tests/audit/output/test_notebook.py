"""An audit in a notebook."""

from html.parser import HTMLParser

import pandas as pd

from hf_lld import audit_labels
from tests.tiny import flipped, topic_texts

MARKUP = '</td></svg><img src=x onerror="alert(1)">'


def test_texts_and_classes_stay_text():
    texts, truth = topic_texts(200)
    audit = audit_labels([MARKUP + text for text in texts], [f"<i>{n}" for n in flipped(truth, 0.2)], encoder=None)
    tags, shown, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), shown.append
    parser.feed(audit._repr_html_())
    assert {"svg", "table"} <= tags and not {"img", "i"} & tags
    assert audit.issues()["text"][0] in shown and " <i>0 → <i>1" in shown and audit.summary["headline"] in shown


def test_the_queue_comes_back_as_a_review():
    texts, truth = topic_texts(200)
    queue = pd.DataFrame(audit_labels(texts, flipped(truth, 0.2), encoder=None).queue())[:40]
    queue["reviewed_label"] = truth[queue.row]
    audit = audit_labels(texts, flipped(truth, 0.2), encoder=None, reviewed=queue)
    assert audit.sampled_rows + audit.uncertain_rows == 40
