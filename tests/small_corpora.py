"""Invented files in the formats of the real corpora."""

import json

TREES = "(3 (2 It) (4 (4 shines) (2 .)))\n(2 (2 It) (2 runs))\n(0 (2 It) (0 (1 drags) (2 .)))\n"
TOEFL = (
    "Questions\r\n\r\n"
    "Context: [A] Ice melts. [B] Rivers rise. [C] Fields flood. [D]\r\nQuestion: It warms.\r\nAnswer: A\r\n"
)


def polarity_file(word="film"):
    return "".join(f"{row % 2} {word} {row} \x85 caf\xe9 \n" for row in range(100)).encode("latin-1")


def abstracts_file(count=120):
    def abstract(number):
        return " ".join(f"Finding {part} of study {number} concerns the light of distant stars." for part in range(7))

    categories = ["astro-ph.GA", "astro-ph.GA", "math.CO"]
    records = ({"id": str(row), "categories": categories[row % 3], "abstract": abstract(row)} for row in range(count))
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def write_small_corpora(folder):
    (folder / "sst").mkdir(parents=True)
    for name in ("rt-polarity.all", "custrev.all", "subj.all"):
        (folder / name).write_bytes(polarity_file())
    for name in ("train", "dev", "test"):
        (folder / "sst" / f"{name}.txt").write_text(TREES)
    (folder / "toefl.txt").write_bytes(TOEFL.encode())
    (folder / "arxiv.jsonl").write_bytes(abstracts_file())
    return folder
