"""How often `misplaced` finds a sentence that was moved, and whether its probabilities come true."""

from collections.abc import Iterator
from itertools import islice

from benchmarks.support.insertion_texts import MovedText, long_texts_with_a_moved_sentence, texts_with_a_moved_sentence
from benchmarks.support.runner import grid
from benchmarks.support.tables import markdown
from hf_lld.insertion.jobs.answering import Inserter
from hf_lld.insertion.jobs.answers import WORTH_A_LOOK, Move
from hf_lld.insertion.jobs.misplaced import find_misplaced
from hf_lld.reproduce.runs import Run

TOP = 3
SHORT_TEXTS = 20
LONG_ARTICLES = range(6, 10)
PLANS = grid(length=["20 sentences", "5,000 words"])


def texts(length: str) -> Iterator[MovedText]:
    if length == "20 sentences":
        return islice(texts_with_a_moved_sentence("test"), SHORT_TEXTS)
    return long_texts_with_a_moved_sentence("test", LONG_ARTICLES)


def restores(move: Move, text: MovedText) -> bool:
    """Whether a move takes the sentence back to the sentence that it followed or preceded."""
    return move["sentence"] == text.sentence and (move["after"], move["before"]) == text.neighbours


def run(length: str) -> Run:
    inserter = Inserter.load("fast", cache=True)
    lists = []
    for text in texts(length):
        moves = find_misplaced(inserter, text.document, TOP)
        lists.append(
            [
                {
                    "probability": round(move["probability"], 4),
                    "is_moved": move["sentence"] == text.sentence,
                    "restores": restores(move, text),
                }
                for move in moves
            ]
        )
    return {"moves": lists, "precision": str(inserter.processor.dtype).removeprefix("torch.")}


def column(run: Run) -> dict[str, object]:
    lists = run["moves"]
    moves = [move for some in lists for move in some]
    pointed_out = [move for move in moves if move["probability"] >= WORTH_A_LOOK]
    return {
        "Texts": len(lists),
        "The moved sentence is among the three listed": sum(move["is_moved"] for move in moves),
        "It is listed first": sum(some[0]["is_moved"] for some in lists if some),
        "Moves listed": len(moves),
        "Right moves that their probabilities promise": f"{sum(move['probability'] for move in moves):.1f}",
        "Right moves: the sentence goes back to its exact place": sum(move["restores"] for move in moves),
        "Moves that you are told to look at": len(pointed_out),
        "Those that name the moved sentence": sum(move["is_moved"] for move in pointed_out),
    }


def misplaced_table(runs: list[Run]) -> str:
    columns = [column(run) for run in runs]
    rows = [[name, *(str(one[name]) for one in columns)] for name in columns[0]]
    return markdown(["", *(run["length"] for run in runs)], rows)
