"""What CommonMark takes for a paragraph but is not prose: site generators' tags, extensions, and other formats.

The patterns read text whose lines end in a line feed. Where one matches too much, slots are lost but no text is harmed.
"""

from pathlib import Path

import regex
from pygments.lexers import find_lexer_class_for_filename

from hf_lld.errors import InputError

PLAIN_SUFFIXES = (".txt", ".text")
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".mdoc", ".qmd", ".rmd")
# Each format's suffixes, and how it shows in a text with no name or saved as .txt. Pygments knows other suffixes.
OTHER_FORMATS = {
    "LaTeX": (".tex .ltx .latex .rnw", r"^\\(documentclass|begin\{document\}|(chapter|(sub)*section)\*?\{)"),
    "reStructuredText": (".rst", r"^\.\. [\w|\[]|(?<!\S):[a-z]+:`\w[^`\n]*`|\w:: *\n\s*\n +\S"),
    "wiki markup": (".wiki .mediawiki .textile", r"^(==+)[^=\n]+\1 *$(?s:.*)(\[\[|'{3}|<ref)"),
    "AsciiDoc": (".adoc .asciidoc", r"\A\s*= \w|^==+ \w[^=\n]*$|^\[source[,\]]"),
    "Org": (".org", r"^#\+\w+(:| *$| \w)"),
    "HTML or XML": (".html .xml", r"(?i)\A\s*<(!doctype|html|\?xml)"),
    "JSON": (".json .ipynb", r'\A\s*(\[\s*)?\{\s*"(?s:.*)[}\]]\s*\Z'),
    "subtitles": (".srt .vtt", r"^[\d:.,]{9,} --> \d"),
    "in a word processor's format": (".doc .docx .odt .pages .rtf", r"\A\{\\rtf"),
    "PDF or EPUB": (".pdf .epub", r"\A%PDF-"),
    "a table": (".csv .tsv .xls .xlsx .ods .parquet", r"\APAR1"),
}
_REFUSAL = "the text is {}, which we do not parse. Save it as .txt or .md, without that markup."

# The tags and directives whose body is known to be Markdown.
_CONTAINERS = (
    "admonition|alert|attention|block|blockquote|callout|card|caution|danger|details|dropdown|hint|if|ifversion"
    "|important|info|note|notice|seealso|steps?|tabs?|tab-item|tab-set|tip|unless|warning"
)
_FENCE = r"^[ \t>]*(?:[-*+] +|\d+[.)] +)?(?P<fence>`{3,}(?=[^`\n]*$)|~{3,})(?s:.*?)\n[ \t>]*(?P=fence)[`~]*[ \t]*$"
_IN_PARAGRAPH = r"(?:.|\n(?![ \t>]*$))"
_FIRST_LINE = r"^(?<=\A\s*|\n(?:---|\+\+\+)?[ \t>]*\n)"
_ATTRIBUTES = r"""(?:\s(?:=\s*"[^"]*"|=\s*'[^']*'|(?&braces)|[^<>{\n]|\n(?!\s*\n\S))*+)?"""
# `name` is that of a tag with a closing tag somewhere, so that one without does not start a search to the end.
_MARKUP = rf"""
    \A\s*(?P<rule>---|\+\+\+|;;;)\w*[ ]*\n(?s:.*?)^(?:(?P=rule)|\.\.\.)  # Front matter,
  | ^---[ ]*\n[a-z_-]+:(?s:.*?)^(?:---|\.\.\.)[ ]*$                      # also between slides,
  | \A\s*(?i:title|date|authors?|from|subject):.*(?:\n(?:[\w-]+:|[ \t]+\S).*)+  # or as mail headers.
  | {_FENCE}
  | ^[ ]?(?:import[ ](?:[\w*$, ]+from[ ]*['"]|(?:\w+,?[ ])?\{{|['"])|export[ ](?:const|let|default|function|async|\{{))
    (?:(?&braces)|`[^`]*`|{_IN_PARAGRAPH})*+                             # MDX's JavaScript.
  | {_FIRST_LINE}(?P<stars>[*_]{{1,3}})\w[^*_\n]*(?P=stars)[ ]*$(?!\n.*\S)  # A title or caption in bold or italics.
  | ^.+\n(?:[ \t]*\n)?[ ]{{0,3}}[:~][ \t]+(?=\w)                         # A term, and the mark of its definition.
  | ^[ \t>]*(?:
        (?P<colons>:::+)\{{(?!(?:{_CONTAINERS})\}})\w(?s:.*?)^[ \t>]*(?P=colons)[ ]*$  # A MyST directive.
      | (?::::|///).*(?:\n(?:[ ]*:|[ ]{{4,}})[\w-]+:.*)*                     # A container's fence and options.
      | \$\$(?s:.*?)\$\$
      | \*?\[[^\]\n]+\]:{_IN_PARAGRAPH}*                                 # A footnote, link or abbreviation.
      | (?:\[!\w+\]|%(?!%)|\||\+[-=]{{2}}|--8<--|<<<[ ]|\([\w-]+\)=).*   # An alert, comment, table, include or label.
      | \[?!\[.*\)[ ]*$                                                  # A picture.
    )
  | (?:\{{%-?|\{{\{{[<%])\s*(?!(?:{_CONTAINERS})\b.*\}}[ ]*$)(?P<name>\L<closed>)(?![\w-])(?s:.*?)
    (?:\{{%-?\s*(?:end|/)|\{{\{{[<%]\s*/)\s*(?P=name)\s*[-%>]*\}}+       # Liquid, Jinja, Hugo or Markdoc, with a body.
  | \{{%(?s:.*?)%\}} | \{{/\*(?s:.*?)\*/\}} | <!--(?s:.*?)--> | <[%?](?s:.*?)[%?]> | %%(?s:.*?)%% | (?<=[.!?][ ]+)%.*
  | \\begin(?P<environment>\{{[\w*]+\}})(?s:.*?)\\end(?P=environment) | \\\[\s(?s:.*?)\\\]
  | (?:\\[A-Za-z]+\*?)?(?P<braces>\{{(?:[^{{}}]++|(?&braces))*+\}}) | ^\\[A-Za-z]+[ ]*$  # Any other tag or argument.
  | <(?P<name>\L<closed>)(?![\w.:-]){_ATTRIBUTES}(?<!/)>                 # HTML or JSX, unless it wraps Markdown.
    (?:(?<=<(?i:pre|script|style|code|math|svg|mermaid|template|table|a\b)[^<]*)(?s:.*?)|{_IN_PARAGRAPH}*?)</(?P=name)>
  | </?[A-Za-z][\w.:-]*{_ATTRIBUTES}/?>
  | (?P<words>
        (?P<ticks>`++){_IN_PARAGRAPH}+?(?<!`)(?P=ticks)(?!`) | \\\({_IN_PARAGRAPH}*?\\\) | \\[^\w\s]
      | \[(?:\[[^\[\]\n]*\]|(?![\[\]]){_IN_PARAGRAPH})*+\]
      | (?P<pair>==|\^\^|\+\+|\|\|)(?=\w){_IN_PARAGRAPH}{{1,500}}?(?<=\S)(?P=pair)
    )
"""
_CLOSING_TAG = regex.compile(r"(?:\{%-?\s*(?:end|/)|\{\{[<%]\s*/|</)\s*([\w.:-]*\w)")
_UNDERLINE = regex.compile(
    rf"""(?m){_FENCE}(*SKIP)(*FAIL)|{_FIRST_LINE}(?:\S{{4,}} *\n)?(?=.*\w)(.++)\n\K([~^+#*"'])\3{{3,}}(?= *$)"""
)

INSIDE_WORDS, MARKUP = 1, 2


def is_markdown_file(path: Path) -> bool | None:
    """Return whether a file is Markdown or plain text, or `None` if its name does not tell.

    Raises:
        InputError: If the name tells any other format.
    """
    if (suffix := path.suffix.lower()) in (*PLAIN_SUFFIXES, *MARKDOWN_SUFFIXES):
        return suffix in MARKDOWN_SUFFIXES
    names = [name for name, (suffixes, _) in OTHER_FORMATS.items() if suffix in suffixes.split()]
    if names or (lexer := find_lexer_class_for_filename(f"name{suffix}")):
        raise InputError(_REFUSAL.format(names[0] if names else lexer.name))
    return None


def refuse_other_formats(text: str) -> None:
    """Check that the text, apart from its fenced examples, is in no format that Markdown's rules would misread.

    Raises:
        InputError: If it is in such a format.
    """
    text = regex.sub(_FENCE, "", text, flags=regex.MULTILINE)
    for name, (_, signature) in OTHER_FORMATS.items():
        if regex.search(signature, text, regex.MULTILINE):
            raise InputError(_REFUSAL.format(name))


def with_setext_titles(text: str) -> str:
    """Return the text with Markdown's `=` for any other sign that underlines a title along its whole length."""
    return _UNDERLINE.sub(lambda rule: rule[0] if len(rule[0]) < len(rule[2].strip()) else "=" * len(rule[0]), text)


def markup_mask(text: str) -> bytearray:
    """Return for each offset `MARKUP`, `INSIDE_WORDS` for words that must stay together, or else 0."""
    mask = bytearray(len(text) + 1)
    closed = {"html", *_CLOSING_TAG.findall(text)}
    for found in regex.finditer(_MARKUP, text, regex.MULTILINE | regex.VERBOSE, closed=sorted(closed)):
        is_words = bool(found["words"] or regex.match("<[a-z]", found[0]))
        start, end = found.start() + is_words, found.end()
        mask[start:end] = [INSIDE_WORDS if is_words else MARKUP] * (end - start)
    return mask
