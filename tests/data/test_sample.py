import csv
import random
from collections import Counter
from importlib.resources import files


def read(name):
    with (files("hf_lld.data") / "sample" / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_classes_are_balanced_and_no_text_repeats():
    train, test = read("train.csv"), read("test.csv")
    classes = ["account", "billing", "delivery", "product_fault"]
    assert Counter(row["gold"] for row in train) == dict.fromkeys(classes, 120)
    assert Counter(row["label"] for row in test) == dict.fromkeys(classes, 40)
    assert len({row["text"].casefold() for row in train + test}) == 640


def test_the_flips_are_those_that_its_readme_describes():
    train = read("train.csv")
    gold = [row["gold"] for row in train]
    generator = random.Random(0)
    labels = list(gold)
    for row in generator.sample(range(480), 120):
        labels[row] = generator.choice(sorted(set(gold) - {gold[row]}))
    assert [row["label"] for row in train] == labels
