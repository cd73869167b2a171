#!/usr/bin/env bash
# The grids in benchmarks/results/. Runs that are recorded there are not repeated.
# Usage: recorded_grids.sh en_core_web_lg-3.8.0.bin abstracts.jsonl.gz
# word_vectors.py writes the first file. The second is any arXiv source that docs/datasets.md lists.
set -euo pipefail
vectors=$(realpath "${1:?Name the word vector file.}")
abstracts=$(realpath "${2:?Name the file of arXiv abstracts.}")
cd "$(dirname "$0")/results"

lld() { hf-lld reproduce lld --output-dir lld --word-vectors "$vectors" "$@"; }
insertion() { hf-lld reproduce insertion --output-dir insertion "$@"; }

lld --datasets cr --epochs 5
lld --datasets mr subj sst1-sentences sst2-sentences --epochs 2
lld --models google/bert_uncased_L-2_H-128_A-2 --datasets cr --noise-rates 0 0.4 --epochs 2 --learning-rate 3e-4
lld --models google-bert/bert-base-uncased --datasets cr --noise-rates 0.4 --epochs 2 --seeds 1 \
  --methods plain lld consensus
default_model=(--models intfloat/e5-small-v2 --methods plain consensus --noise-rates 0 0.4)
lld "${default_model[@]}" --datasets cr --epochs 2
lld "${default_model[@]}" --datasets mr subj --epochs 1

insertion --datasets toefl --methods pav ssv msv language-model shipped-fast shipped-accurate topological \
  bert-p bert-a distilbert-p distilbert-a roberta-p roberta-a
insertion --datasets toefl --methods insertgnn evidence --seeds 10
insertion --arxiv "$abstracts" --arxiv-questions 150 --seeds 3
