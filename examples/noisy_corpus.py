"""Load a corpus with flipped labels, and score how well a simple classifier's doubts find them.

python examples/noisy_corpus.py
"""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from hf_lld import load_dataset
from hf_lld.metrics.label_error_detection import LabelErrorDetection

data = load_dataset("subj", noise_rate=0.3, seed=1, fold=3)
train, validation, test = (data[split][:] for split in ("train", "validation", "test"))

model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(train["text"], train["label"])
print(f"Accuracy on the clean test set: {model.score(test['text'], test['label']):.3f}")

given = np.array(validation["label"])
doubt = 1 - model.predict_proba(validation["text"])[np.arange(len(given)), given]
found = LabelErrorDetection().compute(predictions=doubt, references=given != validation["clean_label"])
print(f"Wrong validation labels: {found['error_rate']:.3f}; average precision: {found['average_precision']:.3f}")
