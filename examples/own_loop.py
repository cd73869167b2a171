"""The LLD pair term in a plain PyTorch loop, on a bag-of-words model."""

import csv
from importlib.resources import files

import torch

from hf_lld.guidance import PairLoss, TextSimilarity, threshold_for_noise_rate

with (files("hf_lld.data") / "sample" / "train.csv").open(encoding="utf-8") as file:
    rows = list(csv.DictReader(file))
vocabulary, classes = {}, {}
texts = [[vocabulary.setdefault(word, len(vocabulary)) for word in row["text"].lower().split()] for row in rows]
labels = torch.tensor([classes.setdefault(row["label"], len(classes)) for row in rows])

similarity = TextSimilarity(texts, labels)
pair_loss = PairLoss(threshold_for_noise_rate(0.25))

torch.manual_seed(0)
word_scores = torch.zeros(len(vocabulary), len(classes), requires_grad=True)
optimizer = torch.optim.Adam([word_scores], lr=0.02)
for epoch in range(3):
    for batch in torch.randperm(len(texts)).split(32):
        token_ids = [texts[row] for row in batch]
        logits = torch.stack([word_scores[text].sum(dim=0) for text in token_ids])
        loss = torch.nn.functional.cross_entropy(logits, labels[batch]) + pair_loss(logits, similarity(token_ids))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"Epoch {epoch + 1}: loss {loss.item():.3f}")
