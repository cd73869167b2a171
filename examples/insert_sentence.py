"""Find where a sentence belongs, among marked slots or at any sentence boundary."""

from transformers import pipeline

from hf_lld import InsertGNNForSentenceInsertion

model = InsertGNNForSentenceInsertion.from_pretrained("fast")  # or "accurate", or "large"
insert = pipeline("sentence-insertion", model=model)
sentence = "They carry it back to the hive."
marked = "Honeybees visit flowers to gather nectar. [A] There it dries and thickens. [B] The result is honey. [C]"
unmarked = "Honeybees visit flowers to gather nectar. There it dries and thickens. The result is honey."

answers = insert([{"context": context, "sentence": sentence} for context in (marked, unmarked)])
for answer in answers:
    print(answer["slot"], [round(probability, 2) for probability in answer["probabilities"]], answer["passage"])
