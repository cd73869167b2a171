"""Fine-tune the shipped insertion model on your own questions, with the stock Trainer."""

from transformers import Trainer, TrainingArguments

from hf_lld import InsertGNNForSentenceInsertion, InsertionProcessor

questions = [
    {"context": "[A] Boil the water. [B] Drain the pasta. [C]", "sentence": "Cook the pasta in it.", "answer": "B"},
    {"context": "[A] Then whisk them well. [B]", "sentence": "Crack two eggs into a bowl.", "answer": "A"},
    {"context": "Knead the dough. Let it rise. Bake it.", "sentence": "Serve the loaf warm.", "answer": "D"},
]

model = InsertGNNForSentenceInsertion.from_pretrained("fast")
processor = InsertionProcessor(model.config)
trainer = Trainer(
    model=model,
    args=TrainingArguments("trainer_output", learning_rate=1e-3, num_train_epochs=5, save_strategy="no"),
    train_dataset=processor(questions),
    data_collator=processor.collate,
)
trainer.train()
trainer.save_model()
