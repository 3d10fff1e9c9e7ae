"""From the bytes of a TEXT segment to its keywords and their values."""

import re

_PADDING = " \t\r\n\0"
_STANDARD_KEY = re.compile(r"\$(P\d+[A-Z]+|[A-Z_]{2,})")


def keyword_pairs(segment: bytes) -> list[tuple[str, str]]:
    """Each key, in upper case, and its value, in the order written. The first byte is the delimiter."""
    text = segment.decode("utf-8", "replace").rstrip("\0 ")
    if not text:
        return []
    delimiter = text[0]
    words = _split_escaped(text) if 2 * delimiter in text else text[1:].split(delimiter)
    pairs: list[tuple[str, list[str]]] = []
    at = 0
    while at < len(words) - 1:
        key = words[at].strip(_PADDING)
        if pairs and _continues_value(key, words, at):
            pairs[-1][1].append(words[at])
            at += 1
        else:
            pairs.append((key.upper(), [words[at + 1]]))
            at += 2
    return [(key, delimiter.join(pieces).strip(_PADDING)) for key, pieces in pairs]


def _split_escaped(text: str) -> list[str]:
    """A doubled delimiter is an empty value after a key, and an escaped delimiter within a value."""
    delimiter = text[0]
    mark = re.escape(delimiter)
    # Some writers double the delimiter that ends a value: before a standard key or the end, it is no escape.
    pairs = re.findall(rf"([^{mark}]++){mark}?((?:[^{mark}]++|{mark}{mark}(?!\$[A-Za-z]|\Z))*+)", text)
    return [word.replace(2 * delimiter, delimiter) for pair in pairs for word in pair]


def _continues_value(word: str, words: list[str], at: int) -> bool:
    """Whether `word`, where a key should be, is the rest of a value that holds an unescaped delimiter."""
    if word.startswith("$"):
        return False
    return word.isdecimal() or bool(_STANDARD_KEY.fullmatch(words[at + 1]))
