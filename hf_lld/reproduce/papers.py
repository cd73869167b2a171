"""The figures that the two papers report, in per cent."""

from hf_lld.classification.recipe import TEXTCNN
from hf_lld.reproduce.grids import BERT, paper_corpus

# The LLD paper's table 1.
LLD_NOISE_RATES = (0.0, 0.1, 0.2, 0.3, 0.4)
LLD_ACCURACY = {
    (TEXTCNN, "sst1", "plain"): (48.61, 46.73, 45.19, 43.95, 43.46),
    (TEXTCNN, "sst1", "cleanlab"): (48.17, 45.24, 42.8, 43.95, 42.23),
    (TEXTCNN, "sst1", "lld-dw"): (49.09, 47.54, 46.14, 45.1, 42.5),
    (TEXTCNN, "sst1", "lld"): (49.57, 47.53, 47.11, 46.04, 45.38),
    (TEXTCNN, "sst2", "plain"): (87.89, 86.43, 85.91, 83.71, 76.45),
    (TEXTCNN, "sst2", "cleanlab"): (86.56, 84.97, 82.35, 82.1, 67.98),
    (TEXTCNN, "sst2", "lld-dw"): (87.6, 86.27, 85.32, 82.74, 74.14),
    (TEXTCNN, "sst2", "lld"): (88.22, 86.72, 86.3, 83.63, 79.19),
    (TEXTCNN, "mr", "plain"): (81.34, 79.39, 78.08, 74.79, 67.49),
    (TEXTCNN, "mr", "cleanlab"): (79.19, 77.3, 75.84, 72.67, 64.98),
    (TEXTCNN, "mr", "lld-dw"): (81.29, 79.54, 78.23, 75.47, 69.27),
    (TEXTCNN, "mr", "lld"): (81.28, 79.76, 78.39, 75.9, 70.25),
    (TEXTCNN, "cr", "plain"): (84.17, 82.54, 79.18, 74.52, 65.85),
    (TEXTCNN, "cr", "cleanlab"): (81.09, 78.63, 75.38, 70.07, 62.07),
    (TEXTCNN, "cr", "lld-dw"): (84.12, 82.27, 79.81, 76.08, 67.66),
    (TEXTCNN, "cr", "lld"): (83.91, 82.29, 79.77, 75.86, 67.51),
    (TEXTCNN, "subj", "plain"): (93.17, 91.46, 90.37, 88.35, 82.13),
    (TEXTCNN, "subj", "cleanlab"): (91.65, 90.19, 88.74, 86.7, 80.97),
    (TEXTCNN, "subj", "lld-dw"): (93.08, 91.7, 90.72, 89.28, 84.88),
    (TEXTCNN, "subj", "lld"): (92.79, 91.67, 90.68, 89.33, 86.22),
    (BERT, "sst1", "plain"): (55.82, 55.68, 54.65, 54.29, 52.93),
    (BERT, "sst1", "cleanlab"): (55.2, 53.89, 53.79, 51.98, 51.78),
    (BERT, "sst1", "r-drop"): (55.82, 54.85, 53.54, 53.33, 52.35),
    (BERT, "sst1", "lld-dw"): (56.04, 54.91, 53.71, 53.3, 51.71),
    (BERT, "sst1", "lld"): (56.6, 55.23, 54.45, 53.8, 52.16),
    (BERT, "sst2", "plain"): (93.06, 92.98, 91.46, 89.7, 78.72),
    (BERT, "sst2", "cleanlab"): (92.38, 91.14, 90.83, 89.02, 83.09),
    (BERT, "sst2", "r-drop"): (93.3, 92.6, 91.23, 89.75, 82.47),
    (BERT, "sst2", "lld-dw"): (93.57, 92.67, 90.55, 88.3, 75.94),
    (BERT, "sst2", "lld"): (93.19, 92.67, 92.05, 89.59, 80.51),
    (BERT, "mr", "plain"): (86.69, 85.27, 83.91, 79.92, 70.58),
    (BERT, "mr", "cleanlab"): (84.63, 83.63, 77.22, 74.28, 61.81),
    (BERT, "mr", "r-drop"): (87.06, 85.42, 83.63, 78.99, 66.89),
    (BERT, "mr", "lld-dw"): (86.35, 85.35, 84.32, 75.58, 67.49),
    (BERT, "mr", "lld"): (86.87, 85.65, 84.38, 82.22, 72.48),
    (BERT, "cr", "plain"): (90.96, 88.88, 87.95, 83.24, 71.46),
    (BERT, "cr", "cleanlab"): (79.53, 74.76, 72.59, 65.88, 62.1),
    (BERT, "cr", "r-drop"): (90.85, 88.12, 84.8, 76.9, 64.57),
    (BERT, "cr", "lld-dw"): (90.16, 88.97, 86.55, 81.65, 63.11),
    (BERT, "cr", "lld"): (91.04, 89.59, 88.02, 85.0, 73.33),
    (BERT, "subj", "plain"): (96.59, 95.5, 94.93, 93.33, 88.98),
    (BERT, "subj", "cleanlab"): (95.25, 94.04, 93.46, 89.59, 78.79),
    (BERT, "subj", "r-drop"): (96.09, 95.2, 94.09, 92.27, 88.02),
    (BERT, "subj", "lld-dw"): (96.27, 95.79, 94.72, 94.12, 89.31),
    (BERT, "subj", "lld"): (96.44, 95.64, 95.06, 93.96, 91.67),
}
# Its table 2, for β = 0, 0.3 and 0.5, as shares.
LLD_COVERAGE = {"explicit": (0.1988, 0.0203, 0.0201), "LLD": (0.5109, 0.3231, 0.2134)}

# The InsertGNN paper's table 2: size, mean sentences and mean words.
INSERTION_STATISTICS = {"toefl": (156, 7.31, 133.94), "arxiv": (5965, 7.24, 121.36)}
# Its table 3.
UNTRAINED_ACCURACY = {"pav": 41.66, "ssv": 34.62, "msv": 37.18}
# Its tables 4 and 5.
TRAINED_COLUMNS = ("toefl-5%", "toefl-50%", "arxiv", "arxiv-to-toefl")
TRAINED_ACCURACY = {
    "bert-p": (42.86, 38.46, 34.74, 33.97),
    "bert-a": (42.86, 32.05, 32.63, 30.13),
    "distilbert-p": (57.14, 35.89, 35.22, 33.97),
    "distilbert-a": (57.14, 29.49, 31.33, 30.76),
    "roberta-p": (42.86, 35.89, 33.56, 32.69),
    "roberta-a": (42.86, 28.61, 32.55, 31.41),
    "topological": (57.14, 34.62, 43.62, 28.85),
    "insertgnn": (71.43, 54.49, 46.31, 39.10),
}


def lld_accuracy(model: str, dataset: str, method: str, noise_rate: float | None) -> float | None:
    """The paper's figure for a cell, if it has one. Its one LLD stands beside each of our readings."""
    model = BERT if BERT.endswith(f"/{model}") else model
    method = "lld" if method in ("lld-printed", "lld-zeroed") else method
    figures = LLD_ACCURACY.get((model, paper_corpus(dataset), method))
    return figures[LLD_NOISE_RATES.index(noise_rate)] if figures and noise_rate in LLD_NOISE_RATES else None


def insertion_accuracy(table: str, method: str) -> float | None:
    """The paper's figure for a cell, if it has one."""
    method = method.removesuffix("-two-way")
    if table == "toefl":
        return UNTRAINED_ACCURACY.get(method)
    return TRAINED_ACCURACY[method][TRAINED_COLUMNS.index(table)] if method in TRAINED_ACCURACY else None
