"""Allow for what a spreadsheet does to texts, ids and numbers when it opens and saves a file."""

import math
import re

from hf_lld.io.table_writing import escape_formula, unescape_formula
from hf_lld.labels.copies import normalise

_MOST_CHARACTERS_IN_A_CELL = 32_767
_NUMBER_OR_DATE = re.compile(r"[-+$]?\d[\d .,/:%eET+-]{0,30}")
_SHOWN_NUMBER_OR_DATE = re.compile(r"(?=.*\d)(?!.*[^\W\d]{4})[\w .,/:%$+-]{1,22}")
_PLAIN_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
_UTF16_PAIR = re.compile("[\U00010000-\U0010ffff]")


def text_key(text: str) -> str:
    """Return a text without the differences of case, spacing, quotes and dashes, and without a leading apostrophe."""
    # We put an apostrophe before a text that starts like a formula, and a spreadsheet may drop one.
    return normalise(text).translate(_PLAIN_PUNCTUATION).lstrip("' ")


def id_key(id_: str) -> str:
    """Return an id without padding, without the apostrophe that escapes a formula, and without a trailing `.0`."""
    return unescape_formula(id_.strip()).removesuffix(".0")


def could_be_saved_as(original: str, saved: str) -> bool:
    """Return whether a spreadsheet could have turned the text `original` into `saved`."""
    stripped = original.strip()
    if text_key(saved) in map(text_key, [stripped, *damaged_forms(original)]):
        return True
    is_error = saved.startswith("#") and saved.endswith(("?", "!"))
    starts_like_formula = escape_formula(stripped) != stripped
    return (is_error and starts_like_formula) or is_reformatted_number(stripped, saved)


def damaged_forms(text: str) -> list[str]:
    """Return what Excel leaves of a text that is too long, that it saves as Windows-1252, or that it opened as such."""
    forms = []
    if len(text) >= _MOST_CHARACTERS_IN_A_CELL:
        forms.append(escape_formula(text)[:_MOST_CHARACTERS_IN_A_CELL])
    if not text.isascii():
        saved_as_cp1252 = text.encode("cp1252", "replace")
        saved_as_utf8 = text.encode(errors="replace")
        # Excel counts most emoji as two characters, and may write a question mark for each.
        saved_with_two_marks = _UTF16_PAIR.sub("??", text).encode("cp1252", "replace")
        forms += [saved.decode("cp1252", "replace") for saved in (saved_as_cp1252, saved_as_utf8, saved_with_two_marks)]
    return forms


def is_reformatted_number(original: str, saved: str) -> bool:
    """Return whether a spreadsheet could take `original` for a number or a date, and write it as `saved`."""
    if not (_NUMBER_OR_DATE.fullmatch(original) and _SHOWN_NUMBER_OR_DATE.fullmatch(saved)):
        return False
    before = number_or_nan(original)
    after = number_or_nan(saved)
    if math.isnan(before) or math.isnan(after):
        # A date, a price or a percentage has too many forms to compare.
        return True
    # A spreadsheet keeps 15 digits, and may write as few as three before an exponent.
    tolerance = 1e-2 if "e" in saved.lower() else 1e-14
    return math.isclose(before, after, rel_tol=tolerance)


def number_or_nan(text: str) -> float:
    """Return the number in a text, or NaN, which equals nothing."""
    try:
        return float(text)
    except ValueError:
        return math.nan
