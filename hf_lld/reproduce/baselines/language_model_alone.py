"""The frozen language model's own choice, with nothing learnt."""

from collections.abc import Sequence

import numpy as np

from hf_lld.insertion.configuration_insertgnn import InsertGNNConfig
from hf_lld.insertion.processing import InsertionProcessor
from hf_lld.insertion.questions import Question
from hf_lld.insertion.scoring import plain_scores
from hf_lld.reproduce.baselines.interface import Baseline


class LanguageModelBaseline(Baseline):
    """Scores a slot by log p(sentence, following tokens | text before) - log p(following tokens | text before)."""

    def __init__(self, model: str) -> None:
        self._processor = InsertionProcessor(InsertGNNConfig(language_model=model, format_version=1))

    def scores(self, questions: Sequence[Question]) -> list[np.ndarray]:
        return [plain_scores(summary) for summary in self._processor.read(questions)]
