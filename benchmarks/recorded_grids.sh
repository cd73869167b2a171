#!/usr/bin/env bash
# The grids in benchmarks/results/. Runs that are recorded there are not repeated.
set -euo pipefail
cd "$(dirname "$0")/results"

default_model=(--output-dir lld --models intfloat/e5-small-v2 --methods plain consensus --noise-rates 0 0.4)
hf-lld reproduce lld "${default_model[@]}" --datasets cr --epochs 2
hf-lld reproduce lld "${default_model[@]}" --datasets mr subj --epochs 1

hf-lld reproduce insertion --output-dir insertion --datasets toefl \
  --methods pav ssv msv language-model shipped-fast shipped-accurate
