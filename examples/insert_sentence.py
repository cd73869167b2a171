"""Find where a sentence belongs, among marked slots or at any sentence boundary."""

from transformers import pipeline

from hf_lld import InsertGNNForSentenceInsertion

model = InsertGNNForSentenceInsertion.from_pretrained("fast")  # or "accurate"
insert = pipeline("sentence-insertion", model=model)
sentence = "This sugary liquid is the raw material of honey."
marked = "Honeybees visit flowers to gather nectar. [A] They carry it to the hive. [B] There it dries and thickens. [C]"
unmarked = "Honeybees visit flowers to gather nectar. They carry it to the hive. There it dries and thickens."

answers = insert([{"context": context, "sentence": sentence} for context in (marked, unmarked)])
for answer in answers:
    print(answer["slot"], [round(probability, 2) for probability in answer["probabilities"]], answer["passage"])
