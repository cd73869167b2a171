"""The Stanford Sentiment Treebank's bracketed trees, such as `(3 (2 It) (4 shines))`."""

from nltk import Tree

# Not \S: some of the treebank's words hold a no-break space.
_WORD = r"[^() \t\r\n]+"
_BRACKETS = {"-LRB-": "(", "-RRB-": ")"}


def tree_phrases(line: str) -> list[tuple[str, int]]:
    """The text and rating of every node, children before their parent. A damaged tree raises `ValueError`."""
    return _phrases(Tree.fromstring(line, leaf_pattern=_WORD, read_leaf=_unescaped))


def _phrases(tree: Tree) -> list[tuple[str, int]]:
    if not tree or tree.label() not in list("01234"):
        raise ValueError("Each node needs words and a rating from 0 to 4.")
    inner = [phrase for child in tree if isinstance(child, Tree) for phrase in _phrases(child)]
    return [*inner, (" ".join(tree.leaves()), int(tree.label()))]


def _unescaped(word: str) -> str:
    return _BRACKETS.get(word) or word.replace("\\/", "/").replace("\\*", "*")
