"""Find where a sentence belongs, among marked slots or at any sentence boundary."""

from transformers import pipeline

import hf_lld  # noqa: F401 (registers the pipeline)

insert = pipeline("sentence-insertion")
sentence = "This sugary liquid is the raw material of honey."
marked = "Honeybees visit flowers to gather nectar. [A] They carry it to the hive. [B] There it dries and thickens. [C]"
unmarked = "Honeybees visit flowers to gather nectar. They carry it to the hive. There it dries and thickens."

answers = insert([{"context": context, "sentence": sentence} for context in (marked, unmarked)])
for answer in answers:
    print(answer["slot"], [round(probability, 2) for probability in answer["probabilities"]], answer["passage"])
