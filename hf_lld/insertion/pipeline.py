"""The `sentence-insertion` pipeline."""

from collections.abc import Iterable, Iterator, Mapping, Sized

import numpy as np
from huggingface_hub import CommitInfo
from transformers import Pipeline

from hf_lld.insertion.processing import Features, InsertionProcessor
from hf_lld.insertion.questions import Question, question_from_record
from hf_lld.insertion.scoring import Answer, describe_answer, slot_logits


class SentenceInsertionPipeline(Pipeline):
    """Says where a sentence belongs in a passage.

    Example:

    ```python
    >>> insert = pipeline("sentence-insertion")
    >>> insert(context="Bees visit flowers. They carry it home.", sentence="There they gather nectar.")["slot"]
    'B'
    ```
    """

    _load_processor = _load_image_processor = _load_video_processor = False
    _load_feature_extractor = _load_tokenizer = False

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__(*args, **kwargs)
        # A service would fill the disk with the features of questions that never come again.
        self._featurise = InsertionProcessor(self.model.config, self.device, cache=False)

    def __call__(
        self, inputs: object = None, *, context: str | None = None, sentence: str | None = None, **kwargs: object
    ) -> Answer | list[Answer] | Iterator[Answer]:
        """Answer one question or many.

        Args:
            inputs: A mapping with `context` and `sentence`, or a list, dataset or generator of them.
            context: Instead of `inputs`, a passage. Without markers such as `[A]`, each sentence boundary is a slot.
            sentence: What to insert in `context`.

        Returns:
            For each question, the chosen `slot` (`"A"`...), the `probabilities` of all slots and the finished
            `passage`. A list is checked whole before any work; a generator is answered lazily.
        """
        answer = super().__call__
        if inputs is None or isinstance(inputs, str):
            inputs = {"context": context if inputs is None else inputs, "sentence": sentence}
        if isinstance(inputs, Mapping) or not isinstance(inputs, Iterable):
            return answer(question_from_record(inputs), **kwargs)
        questions = (question_from_record(item, name=f"Question {n}") for n, item in enumerate(inputs, start=1))
        # A question's slots already fill a pass of the language model, so `batch_size` has nothing to add.
        if isinstance(inputs, Sized):
            return [answer(question, **kwargs) for question in list(questions)]
        return (answer(question, **kwargs) for question in questions)

    def _sanitize_parameters(self, **kwargs: object) -> tuple[dict[str, object], ...]:
        return {}, {}, {}

    def preprocess(self, question: Question) -> tuple[Question, list[Features]]:
        return question, self._featurise([question])

    def _forward(self, inputs: tuple[Question, list[Features]]) -> tuple[Question, np.ndarray]:
        return inputs[0], slot_logits(self.model, inputs[1])[0]

    def postprocess(self, outputs: tuple[Question, np.ndarray]) -> Answer:
        return describe_answer(*outputs)

    def save_pretrained(self, *args: object, **kwargs: object) -> None:
        """Save the model. The parent would also save this file, and loading would then demand `trust_remote_code`."""
        self.model.save_pretrained(*args, **kwargs)

    def push_to_hub(self, *args: object, **kwargs: object) -> CommitInfo:
        """Push the model, with its card."""
        return self.model.push_to_hub(*args, **kwargs)
