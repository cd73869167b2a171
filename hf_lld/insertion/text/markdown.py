"""Finding the slots of a document in Markdown or plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, groupby, pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from hf_lld.insertion.text.document import Document, Heading, Slot
from hf_lld.insertion.text.markup import MARKUP, markup_mask, refuse_other_formats, with_setext_titles
from hf_lld.insertion.text.other_languages import foreign_vocabularies
from hf_lld.insertion.text.sentences import is_finished, prose_boundaries

# A line this long was not wrapped: it is a word processor's paragraph.
UNWRAPPED_WIDTH = 200
TITLE_WIDTH = 80
# A title without markup ranks below Markdown's six levels.
TITLE_LEVEL = 7
_BULLET = re.compile(r"[•▪◦■]|\(?\w{1,3}\) ")
# MkDocs's admonitions and tabs, whose bodies are indented.
_ADMONITION = re.compile(r'(!!!|\?\?\?\+?) *\w|===[+!]* +"')
_CONTINUES = re.compile(r"[a-z]+,? ")
# Private-use characters, which stand for a slot while the parser reads a paragraph.
_PIN, _PIN_END = "\ue000", "\ue001"
_PINS = re.compile(f" ?{_PIN}(\\d+){_PIN_END}")
# One character for one, so that offsets still refer to the text as given.
_MASKS = str.maketrans({"\0": "\ufffd", "\ufeff": " ", _PIN: "\ufffd", "\u2029": "\n", "\r": "\n"})

Span = tuple[int, int]


@dataclass(frozen=True)
class _Block:
    """A paragraph, or a heading of some `level`, with spaces in place of its lines' quote marks and indents."""

    offset: int
    text: str
    level: int
    opens_item: bool


def parse_document(text: str, *, is_markdown: bool | None = None) -> Document:
    """Return a text with its slots, which lie between sentences of prose and at both ends of paragraphs.

    Headings, code, tables and whatever `markup_mask` finds have none, nor have the insides of links and emphasis.

    Args:
        text: The document.
        is_markdown: If false, an indented paragraph is prose and not code, and a long line is a paragraph. By
            default the text is Markdown, unless that leaves it without a slot.
    """
    masked = with_setext_titles(text.replace("\r\n", " \n").translate(_MASKS))
    if not is_markdown:
        refuse_other_formats(masked)
    if is_markdown is None:
        document = parse_document(text, is_markdown=True)
        return document if document.slots else parse_document(text, is_markdown=False)
    parser, mask, slots, parts, headings = _parser(is_markdown), markup_mask(masked), [], [""], []
    references: dict[str, object] = {}
    # A byte-order mark must not hide the front matter.
    tokens = parser.parse(masked[text.startswith("\ufeff") :], references)
    blocks = list(_blocks(masked, tokens, mask, is_plain=not is_markdown))
    # A bare passage is prose however it ends.
    is_alone = len(blocks) == 1 and blocks[0].text.split() == masked.split()
    breaks_off = False
    vocabularies = foreign_vocabularies([block.text for block in blocks])
    for number, block in enumerate(blocks):
        parts[-1] += "\n\n" * (number > 0)
        ends = [] if block.level and not is_alone else prose_boundaries(block.text, vocabularies[number])
        ends = [end for end in ends if not mask[block.offset + end] and mask[block.offset + end - 1] != MARKUP]
        # A paragraph that breaks off introduces what follows, and one that then starts in small letters goes on.
        may_open = not (block.opens_item or mask[block.offset] or (breaks_off and _CONTINUES.match(block.text)))
        breaks_off = block.text.endswith(":") or not (block.level or is_alone or is_finished(block.text))
        if may_open and ends and not (breaks_off and len(ends) == 1 and not is_alone):
            slots.append(Slot(block.offset, opens=True))
            parts.append("")
        ends = [end for end in ends if end < len(block.text) or not breaks_off]
        sentences = [block.text[start:end] for start, end in pairwise([0, *ends, len(block.text)])]
        pinned = "".join(f"{sentence} {_PIN}{end}{_PIN_END}" for sentence, end in zip(sentences, ends, strict=False))
        (inline,) = parser.parseInline(pinned + sentences[-1], references)
        first, *rest = _PINS.split("".join(_readable(inline.children or [])))
        parts[-1] += first
        slots += [Slot(block.offset + int(end)) for end in rest[::2]]
        parts += rest[1::2]
        if block.level:
            headings.append(Heading(block.offset, block.level, first))
    return Document(text, tuple(slots), tuple(parts), headings=tuple(headings))


def starts_a_block(sentence: str) -> bool:
    """Say whether a paragraph that began with this would be a list, a heading or anything else."""
    return not _parser(True).render(f"{sentence} Text.").startswith("<p>")


@cache
def _parser(is_markdown: bool) -> MarkdownIt:
    parser = MarkdownIt().enable(["table", "strikethrough"]).use(front_matter_plugin)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    parser.block.ruler.before("fence", "admonition", _admonition, {"alt": ["paragraph"]})
    return parser if is_markdown else parser.disable("code")


def _admonition(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A rule for markdown-it, which skips the title's line and parses the body."""
    if state.is_code_block(first) or not _ADMONITION.match(state.src, state.bMarks[first] + state.tShift[first]):
        return False
    if not silent:
        outer, state.blkIndent, state.line = state.blkIndent, state.sCount[first] + 4, first + 1
        state.md.block.tokenize(state, first + 1, end)
        state.blkIndent = outer
    return True


def _blocks(text: str, tokens: list[Token], mask: bytearray, is_plain: bool) -> Iterator[_Block]:
    lines = text.split("\n")
    line_starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def is_markup(line: Span) -> bool:
        return all(mask[offset] == MARKUP or text[offset].isspace() for offset in range(*line))

    for index, token in enumerate(tokens):
        if token.type != "inline" or token.map is None or tokens[index - 1].type in ("th_open", "td_open"):
            continue
        # The parser gives lines and not offsets, but a paragraph's text is the end of each of its lines.
        contents = [line.strip() for line in token.content.split("\n") if line.strip()]
        spans: list[Span] = []
        for number in range(*token.map):
            if len(spans) < len(contents) and (start := lines[number].rfind(contents[len(spans)])) >= 0:
                start += line_starts[number]
                spans.append((start, start + len(contents[len(spans)])))
        level = int(tokens[index - 1].tag[1]) if tokens[index - 1].type == "heading_open" else 0
        opens_item = tokens[index - 2].type == "list_item_open"
        runs = [list(run) for skipped, run in groupby(spans, is_markup) if not skipped]
        for group in (group for run in runs for group in (_plain_paragraphs(text, run) if is_plain else [run])):
            gaps = [0, *(start - end for (_, end), (start, _) in pairwise(group))]
            joined = "".join(" " * gap + text[start:end] for gap, (start, end) in zip(gaps, group, strict=True))
            is_item = opens_item or bool(_BULLET.match(joined))
            # A numbered title looks like a list of one item.
            is_numbered = [one.tag for one in tokens[max(index - 3, 0) : index + 4 : 6]] == ["ol", "ol"]
            may_be_title = len(group) == 1 and (is_numbered or not is_item)
            yield _Block(group[0][0], joined, level or (_title_level(joined) if may_be_title else 0), is_item)


def _title_level(line: str) -> int:
    """0 unless it is short and has no closing punctuation. "2.1" ranks below "2"."""
    if len(line) > TITLE_WIDTH or line.endswith((":", ",", ";", "}")) or is_finished(line):
        return 0
    return TITLE_LEVEL + len(re.findall(r"\d\.\d", line.split()[0]))


def _plain_paragraphs(text: str, lines: list[Span]) -> list[list[Span]]:
    """Word processors and typists leave no blank line between paragraphs: each is one line, or starts with a tab."""
    if any(end - start >= UNWRAPPED_WIDTH for start, end in lines):
        return [[line] for line in lines]
    paragraphs = [lines[:1]]
    for (start, end), line in pairwise(lines):
        if text[line[0] - 1] == "\t" and is_finished(text[start:end]):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _readable(tokens: list[Token]) -> Iterator[str]:
    """Each inline token's words. Slots are kept only in plain text, outside any link or emphasis."""
    for token in tokens:
        if token.type in ("softbreak", "hardbreak"):
            yield " "
        elif token.type == "text" and token.level == 0:
            yield token.content
        elif token.type not in ("image", "html_inline"):
            yield _PINS.sub("", token.content)
