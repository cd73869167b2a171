"""The `sentence-insertion` pipeline."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import islice

from huggingface_hub import CommitInfo
from transformers import Pipeline

from hf_lld.errors import InputError
from hf_lld.insertion.jobs.answering import Inserter
from hf_lld.insertion.jobs.answers import Answer, ExamQuestion, GappedAnswer, Move
from hf_lld.insertion.jobs.exams import make_questions
from hf_lld.insertion.jobs.misplaced import find_misplaced
from hf_lld.insertion.jobs.settings import MIN_PROBABILITY, TOP_MOVES
from hf_lld.insertion.readers.processing import InsertionProcessor
from hf_lld.insertion.text.questions import GappedText, Question, read_document, read_record

Batch = tuple[Question | GappedText, ...]
AnyAnswer = Answer | GappedAnswer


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

    def __init__(self, *args: object, batch_size: int | None = None, **kwargs: object) -> None:
        super().__init__(*args, **kwargs)
        self.batch_size = batch_size
        # A service would fill the disk with the features of questions that never come again.
        self.inserter = Inserter(self.model, InsertionProcessor(self.model.config, self.device, cache=False))

    def __call__(
        self,
        inputs: object = None,
        *,
        context: str | None = None,
        document: str | None = None,
        sentence: str | None = None,
        sentences: list[str] | None = None,
        section: str | None = None,
        force: bool = False,
        batch_size: int | None = None,
        **kwargs: object,
    ) -> AnyAnswer | list[AnyAnswer] | Iterator[AnyAnswer]:
        """Answer one question or many.

        Args:
            inputs: A mapping with the five arguments below, or a list, dataset or generator of them.
            context: A passage. Without markers such as `[A]`, each sentence boundary is a slot.
            document: Instead of `context`, plain text or Markdown in which nothing is a marker.
            sentence: What to insert.
            sentences: Instead of `sentence`, several, which take one slot each or none.
            section: A heading of the text. Only the slots under it are searched, and lettered.
            force: Whether to place a sentence that does not seem to belong. By default it is left out: its slot is
                `None`, and the passage comes back without it.
            batch_size: How many questions are taken at once, and read in passes that a budget of tokens bounds. By
                default as many as suit the device, but one from a generator. It changes no answer.
            **kwargs: The arguments that other pipelines take, which are ignored.

        Returns:
            An `Answer` for each question, or a `GappedAnswer` if it has `sentences`. A list is checked whole before
            any work; a generator is answered lazily.

        Raises:
            InputError: If a question lacks a field, has no slots, has broken markers or is too long.
        """
        if inputs is None or isinstance(inputs, str):
            if document is not None and (inputs or context):
                raise InputError("Give a context or a document, not both.")
            inputs = {"context": inputs or context, "document": document, "sentence": sentence, "sentences": sentences}
        if isinstance(inputs, Mapping) or not isinstance(inputs, Iterable):
            return next(self._answers(iter([read_record(inputs, section=section)]), 1, force))
        if (size := self.batch_size if batch_size is None else batch_size) is not None and size < 1:
            raise InputError(f"batch_size must be at least 1, not {size}.")
        questions = (read_record(item, name=f"Question {n}", section=section) for n, item in enumerate(inputs, start=1))
        if isinstance(inputs, Sized):
            size = size or self.inserter.processor.questions_at_once
            return list(self._answers(iter(list(questions)), size, force))
        return self._answers(questions, size or 1, force)

    def misplaced(self, document: str, top: int = TOP_MOVES) -> list[Move]:
        """Return at most `top` sentences of a document that may be misplaced, with the likeliest move first.

        Raises:
            InputError: If the text has no prose, `top` is under 1, or the model has no `fit`.
        """
        return find_misplaced(self.inserter, read_document(document), top)

    def make_questions(
        self, document: str, max_questions: int | None = None, min_probability: float = MIN_PROBABILITY, seed: int = 0
    ) -> list[ExamQuestion]:
        """Return TOEFL-style questions from a document, whose answers the model gives at least `min_probability`.

        Raises:
            InputError: If a setting is out of range, or no paragraph has four sentences.
        """
        return make_questions(self.inserter, read_document(document), max_questions, min_probability, seed)

    def _answers(self, questions: Iterator[Question | GappedText], size: int, force: bool) -> Iterator[AnyAnswer]:
        # The parent's own batching pads tensors with a tokenizer, so a whole batch goes through as one input.
        while batch := tuple(islice(questions, size)):
            yield from self.run_single(batch, {}, {"force": force}, {})

    def _sanitize_parameters(self, **kwargs: object) -> tuple[dict[str, object], ...]:
        return {}, {}, {}

    def preprocess(self, batch: Batch) -> Batch:
        return batch

    def _forward(self, batch: Batch, force: bool) -> list[AnyAnswer]:
        return self.inserter.answer(batch, force)

    def postprocess(self, answers: list[AnyAnswer]) -> list[AnyAnswer]:
        return answers

    def save_pretrained(self, *args: object, **kwargs: object) -> None:
        """Save the model. The parent would also save this file, and loading would then demand `trust_remote_code`."""
        self.model.save_pretrained(*args, **kwargs)

    def push_to_hub(self, *args: object, **kwargs: object) -> CommitInfo:
        """Push the model with its card, and return the commit."""
        return self.model.push_to_hub(*args, **kwargs)
