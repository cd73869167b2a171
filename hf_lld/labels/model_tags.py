"""The outputs of a token classifier as IOB tags."""

from collections.abc import Sequence

import numpy as np

from hf_lld.errors import InputError
from hf_lld.labels import iob
from hf_lld.wording import listed


class ModelTags:
    """Ties a model's outputs, in any order, to the classes of `iob`.

    Attributes:
        classes: The tags, with both of each type.
        class_of: Each output's class.
        output_of: Each class's output. If the model has only the other tag of a type, it is that one's.
    """

    def __init__(self, names: Sequence[str]) -> None:
        tags = [iob.usual_spelling(name) or "" for name in names]
        if "" in tags or iob.OUTSIDE not in tags:
            unknown = [name for name, tag in zip(names, tags, strict=True) if not tag]
            raise InputError(
                f"The model has the tags {listed(unknown or names, 5)}. Load it with an id2label in IOB1 or IOB2: O, "
                "and B- or I- before a type, as in B-PER. For other tags use transformers on its own."
            )
        self.classes = iob.tag_order(tags)
        self.class_of = np.array([self.classes.index(tag) for tag in tags])
        twins = ({"B": "I", "I": "B", "O": "O"}[tag[0]] + tag[1:] for tag in self.classes)
        pairs = zip(self.classes, twins, strict=True)
        self.output_of = np.array([tags.index(tag if tag in tags else twin) for tag, twin in pairs])
