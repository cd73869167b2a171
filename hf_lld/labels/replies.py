"""Find the class that a reply states, such as `**good**`, `Label: good` or `{"label": "good"}`.

A reply is read by its structure. Prose is never searched for a class's name, since it may deny or only weigh it.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from hf_lld.io.cells import cell_text
from hf_lld.io.chat.replies import content_text, without_reasoning
from hf_lld.labels.cells import parsed

# A line or field with such a name holds the answer. Others, such as "Ruled out" or "Confidence", do not hold it.
_HEADING = re.compile(
    r"((the|my|final|correct|predicted|best|overall) )*"
    r"(labels?|class|classification|category|answer|output|response|result|prediction|verdict|choice"
    r"|sentiment|intent|topic|stance|emotion|rating|标签|类别|分类|答案)( name| label)?( is)?"
)
# Small models answer "The review is positive." If that is the whole reply, it has no room for a denial or a doubt.
_STATEMENT = re.compile(r"(?:it|this|(?:the|this) (?!opposite|alternative|other)\w+) is (.+)", re.IGNORECASE)
_COLON = re.compile(r"[:：=]")
_AFTER_IS = re.compile(r"(?<=\sis)\s", re.IGNORECASE)
_EXPLANATION = re.compile(r"\.\s|\s[-–—]\s|\s\(|,?\s(because|since)\s")
_JSON_BLOCK = re.compile(r"^(?:```\w*)?[ \t]*([{\[].*[}\]])[` \t\r]*$", re.MULTILINE | re.DOTALL)
_WRAPPER = re.compile(r"</?(?:label|class|answer|b|strong)>|\\(?:boxed|text)(?=\{)")
_BULLET = re.compile(r"\A(?:[-*•>]|#+)\s+")
_QUOTES_AND_EMPHASIS = " *_`\"'“”„‘’«»「」()[]{}$"
_WORD_JOINER = re.compile(r"(?<=[^\W\d])[\s_-]+(?=\w)")
_MINUS_SIGN = re.compile(r"[−–‐]")


class ReplyReader:
    """A reader of replies that should each state one of `classes`.

    Example:
        >>> ReplyReader(["spam", "ham"]).class_of("Label: spam\nIt is no ham.")
        'spam'
    """

    def __init__(self, classes: Sequence[str]) -> None:
        """Index the classes by their undecorated names, where those tell them apart."""
        self._classes = set(classes)
        keys = Counter(map(_plain, classes))
        # Classes that differ only in their decoration must be written exactly.
        self._by_key = {_plain(name): name for name in classes if keys[_plain(name)] == 1}
        self._by_key.pop("", None)

    def class_of(self, reply: str) -> str | None:
        """Return the class that a reply states, or `None` if it states none or several."""
        if reply.strip() in self._classes:
            return reply.strip()
        text = without_reasoning(reply)
        statement = _STATEMENT.fullmatch(text)
        if statement and self._class_named(statement[1]):
            return self._class_named(statement[1])
        # A JSON field outranks a line with a heading, and that outranks a line that is only a class.
        fields, prose = _split_json(text)
        lines = prose.splitlines()
        for phrases in (fields, map(self._after_heading, lines), lines):
            found = self._classes_among(phrases)
            if found:
                return found.pop() if len(found) == 1 else None
        return None

    def span_of(self, reply: str, name: str) -> tuple[int, int] | None:
        """Return the start and end of the words by which a reply states the class `name`, or `None`.

        The mentions of the class are blanked from the last to the first, until the reply no longer states it.
        """
        mentions = re.finditer(_pattern_of_mentions(name), reply, re.IGNORECASE)
        # An explanation may mention the class too. The mention that counts is the one that the reading depends on.
        for mention in reversed(list(mentions)):
            start, end = mention.span()
            reply = reply[:start] + "?" * (end - start) + reply[end:]
            if self.class_of(reply) != name:
                return start, end
        return None

    def _after_heading(self, line: str) -> str:
        """Return what follows a heading such as `Label:` or `The label is`, or a blank if the line has none."""
        heading, *rest = _COLON.split(line, maxsplit=1)
        if rest and _is_heading(heading):
            # A class's own name may look as if an explanation followed.
            if self._class_named(rest[0]):
                return rest[0]
            return _EXPLANATION.split(rest[0].strip(), maxsplit=1)[0]
        # Without a colon the line is a sentence, and any words after the class might take it back.
        heading, *rest = _AFTER_IS.split(line, maxsplit=1)
        if rest and _is_heading(heading):
            return rest[0]
        return ""

    def _classes_among(self, phrases: Iterable[str]) -> set[str]:
        """Return the classes that some phrase names, with nothing else beside the name."""
        return {name for name in map(self._class_named, phrases) if name is not None}

    def _class_named(self, phrase: str) -> str | None:
        """Return the class that is the whole of a phrase, apart from its decoration, or `None`."""
        if phrase.strip() in self._classes:
            return phrase.strip()
        return self._by_key.get(_plain(phrase))


def _pattern_of_mentions(name: str) -> str:
    """Return a pattern for a class's name as whole words: as it is, escaped for JSON, or joined in another way."""
    as_json = re.escape(json.dumps(name)[1:-1])
    words = _plain(name).split() or [name]
    joined_anyhow = r"[\s_-]+".join(map(re.escape, words))
    return rf"(?<![^\W_])({re.escape(name)}|{as_json}|{joined_anyhow})(?![^\W_])"


def _split_json(text: str) -> tuple[list[str], str]:
    """Return the values that a reply gives as its answer in JSON, and the text around that JSON."""
    block = _JSON_BLOCK.search(text)
    if block is None:
        return [], text
    value = parsed(block[1])
    if not isinstance(value, dict | list):
        return [], text
    are_content_parts = isinstance(value, list) and all(isinstance(part, dict) and "type" in part for part in value)
    if are_content_parts:
        return _split_json(without_reasoning(content_text(value)))
    return _answer_values(value), text[: block.start()] + text[block.end() :]


def _answer_values(value: object) -> list[str]:
    """Return, as text, the JSON values under keys such as `label`. Without such a key, return all strings."""
    if isinstance(value, dict):
        named = [inner for key, inner in value.items() if _is_heading(str(key))]
        # A number or a boolean under another name, as in `{"confidence": 1}`, says something else.
        others = [inner for inner in value.values() if isinstance(inner, str)]
        return _answer_values(named or others)
    if isinstance(value, list):
        return [answer for inner in value for answer in _answer_values(inner)]
    return [cell_text(value)]


def _is_heading(phrase: str) -> bool:
    """Return whether a phrase announces the answer, as "Label" or "The final answer is" does."""
    return bool(_HEADING.fullmatch(_plain(phrase)))


def _plain(phrase: str) -> str:
    """Return a phrase without its case, emphasis, quotes, bullet or full stop.

    A question mark stays, because a question states nothing.
    """
    phrase = unicodedata.normalize("NFKC", phrase).casefold()
    phrase = _MINUS_SIGN.sub("-", phrase)
    phrase = _WRAPPER.sub("", " ".join(phrase.split()))
    phrase = _BULLET.sub("", phrase)
    phrase = phrase.lstrip(_QUOTES_AND_EMPHASIS).rstrip(_QUOTES_AND_EMPHASIS + ".!。")
    if re.fullmatch(r"\+\d+", phrase):
        return phrase.removeprefix("+")
    return _WORD_JOINER.sub(" ", phrase)
