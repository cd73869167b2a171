"""Fine-tune a classifier on the sample, a quarter of whose labels are wrong."""

import sys
from pathlib import Path

from datasets import load_dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer, TrainingArguments

# isort: split
from hf_lld import ConsensusTrainer as Trainer  # or LLDTrainer, for the method of the paper

model_name = sys.argv[1] if len(sys.argv) > 1 else "intfloat/e5-small-v2"
sample = Path(__file__).parents[1] / "hf_lld" / "data" / "sample"
train, test = (
    load_dataset("csv", data_files=str(sample / name), split="train").class_encode_column("label")
    for name in ("train.csv", "test.csv")
)

tokenizer = AutoTokenizer.from_pretrained(model_name)
train, test = (
    rows.map(lambda batch: tokenizer(batch["text"], truncation=True), batched=True, remove_columns="text")
    for rows in (train, test)
)

trainer = Trainer(
    model_init=lambda: AutoModelForSequenceClassification.from_pretrained(model_name, num_labels=4),
    args=TrainingArguments("trainer_output", per_device_train_batch_size=16, save_strategy="no"),
    train_dataset=train,
    processing_class=tokenizer,
)
trainer.train()
result = trainer.predict(test)
print(f"Test accuracy: {(result.predictions.argmax(axis=1) == result.label_ids).mean():.1%}")
