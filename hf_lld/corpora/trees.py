"""The Stanford Sentiment Treebank's bracketed trees, such as `(3 (2 It) (4 shines))`."""

import re

# Not \s: some of the treebank's words hold a no-break space.
_TOKEN = re.compile(r"[()]|[^() \t\r\n]+")
_LABELS = frozenset("01234")
_BRACKETS = {"-LRB-": "(", "-RRB-": ")"}


def tree_phrases(tree: str) -> list[tuple[str, int]]:
    """
    The text and the label of every node, children before their parent, so that the whole sentence comes last.

    Raises:
        `ValueError`: If `tree` is not exactly one well-formed tree.
    """
    words: list[str] = []
    phrases: list[tuple[str, int]] = []
    open_nodes: list[tuple[int, int]] = []
    tokens = iter(_TOKEN.findall(tree))
    for token in tokens:
        if not open_nodes and (phrases or token != "("):
            raise ValueError(f"{token!r:.40} is outside the tree")
        if token == "(":
            if (label := next(tokens, "")) not in _LABELS:
                raise ValueError(f"{label!r:.40} is not a label from 0 to 4")
            open_nodes.append((len(words), int(label)))
        elif token == ")":
            start, number = open_nodes.pop()
            if start == len(words):
                raise ValueError("a node has no words")
            phrases.append((" ".join(words[start:]), number))
        else:
            words.append(_BRACKETS.get(token) or token.replace("\\/", "/").replace("\\*", "*"))
    if open_nodes or not phrases:
        raise ValueError("the tree is incomplete")
    return phrases
