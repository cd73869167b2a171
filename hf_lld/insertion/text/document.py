"""A text exactly as it was given, with the places where a sentence may go."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from hf_lld.errors import InputError
from hf_lld.insertion.text.sentences import PARAGRAPH_BREAK, plain_text, space_after
from hf_lld.wording import listed


@dataclass(frozen=True)
class Slot:
    """An offset just after a sentence or, if the slot `opens` a paragraph, just before one."""

    offset: int
    opens: bool = False


@dataclass(frozen=True)
class Heading:
    """A section runs from its heading to the next whose `level` is no higher a number."""

    offset: int
    level: int
    title: str


@dataclass(frozen=True)
class Document:
    """A text and its slots.

    Args:
        text: Every character that was given, except for a question's markers.
        slots: In reading order.
        parts: What the models read around the slots, without markup, and with a blank line between paragraphs. Slot
            `k` lies between parts `k` and `k + 1`.
        is_marked: Whether the slots are a question's markers, and not every boundary.
        headings: In reading order.
        notices: What a user should know about how the text was read.
    """

    text: str
    slots: tuple[Slot, ...]
    parts: tuple[str, ...]
    is_marked: bool = False
    headings: tuple[Heading, ...] = ()
    notices: tuple[str, ...] = ()

    def filled(self, sentences: Mapping[int, str]) -> str:
        """Return the text with a sentence in some slots. Nothing is added but each sentence and its one space."""
        pieces, position = [], 0
        for index in sorted(sentences):
            slot, sentence = self.slots[index], sentences[index]
            pieces.append(self.text[position : slot.offset])
            position = slot.offset
            if slot.opens:
                pieces.append(sentence + space_after(sentence))
            else:
                pieces.append(space_after(self.text[max(0, position - 8) : position]) + sentence)
        return "".join(pieces) + self.text[position:]

    def sentences(self) -> dict[int, str]:
        """Return each sentence that has a slot on both sides, as it is written, by the index of its part."""
        return {
            index: self.text[self.slots[index - 1].offset : self.slots[index].offset].strip()
            for index in range(1, len(self.slots))
            if not PARAGRAPH_BREAK.search(self.parts[index])
        }

    def neighbours(self, slot: int) -> tuple[str | None, str | None]:
        """Return the words between a slot and the ones on its two sides, as far as they are in its paragraph."""
        before, after = PARAGRAPH_BREAK.split(self.parts[slot])[-1], PARAGRAPH_BREAK.split(self.parts[slot + 1])[0]
        return " ".join(before.split()) or None, " ".join(after.split()) or None

    def section(self, title: str) -> "Document":
        """Return the same text with only the slots under a heading. `"Setup > Linux"` names a heading inside a section.

        Raises:
            InputError: If no heading or more than one has this title, or if the section has no prose.
        """
        same = [one for one in self.headings if _words(one.title) == _words(title)]
        same = same or [one for one in self.headings if _words(one.title, False) == _words(title, False)]
        outer, _, inner = title.rpartition(">")
        if len(same) != 1 and outer:
            return self.section(outer).section(inner)
        if not same:
            known = listed(one.title for one in self.headings)
            raise InputError(f"no heading is {title!r}. " + (f"Choose one of: {known}." if known else "It has none."))
        if len(same) > 1:
            lines = ", ".join(str(self.line_at(one.offset)) for one in same)
            raise InputError(f"{title!r} is the heading on lines {lines}. Name its parent too: 'PARENT > {title}'.")
        start, later = same[0].offset, self.headings[self.headings.index(same[0]) + 1 :]
        end = next((one.offset for one in later if one.level <= same[0].level), len(self.text) + 1)
        if not (inside := [number for number, slot in enumerate(self.slots) if start < slot.offset < end]):
            raise InputError(f"the section {title!r} has no sentence of prose. Choose another.")
        slots, parts = self.slots[inside[0] : inside[-1] + 1], self.parts[inside[0] : inside[-1] + 2]
        return replace(self, slots=slots, parts=parts, headings=tuple(one for one in later if one.offset < end))

    def line_at(self, offset: int) -> int:
        """Return the line that an offset is on, counted from 1."""
        before = self.text[:offset]
        return 1 + before.count("\n") + before.count("\r") - before.count("\r\n")


def _words(title: str, with_number: bool = True) -> list[str]:
    """A heading as one might type it: in any letter case, and without its punctuation and its `{#anchor}`."""
    title = re.sub(r"\{.*\}", "", plain_text(title).casefold())
    return re.findall(r"\w[\w+#]*", title if with_number else re.sub(r"^\W*\d[\d.]*\W+", "", title)) or [title]
