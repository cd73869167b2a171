"""JSON as the page reads it. The review's server imports this, and so it stays light."""

import json


def compact_json(content: object) -> bytes:
    """Encode JSON on one line. Lone surrogates become JSON escapes, as UTF-8 has none."""
    encoded = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return encoded.encode("utf-8", errors="backslashreplace")
