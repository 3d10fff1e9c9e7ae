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
    keys = words[::2]
    values = words[1::2]
    if any(map(str.isdecimal, keys)) or "\0$" in "\0".join(["", *values]):  # rare, so looked for quickly
        keys, values = _rejoin_values(words, delimiter)
    return [
        (key.strip(_PADDING).upper(), value.strip(_PADDING)) for key, value in zip(keys, values, strict=False)
    ]


def _rejoin_values(words: list[str], delimiter: str) -> tuple[list[str], list[str]]:
    """Keys and values, where an unescaped delimiter may have cut a value in pieces."""
    keys: list[str] = []
    pieces: list[list[str]] = []
    at = 0
    while at < len(words) - 1:
        if keys and _continues_value(words[at], words[at + 1]):
            pieces[-1].append(words[at])
            at += 1
        else:
            keys.append(words[at])
            pieces.append([words[at + 1]])
            at += 2
    return keys, [delimiter.join(value) for value in pieces]


def _continues_value(word: str, following: str) -> bool:
    """Whether `word`, which stands where a key should, is the rest of the value before it."""
    if word.lstrip(_PADDING).startswith("$"):
        return False
    return word.isdecimal() or bool(_STANDARD_KEY.fullmatch(following))


def _split_escaped(text: str) -> list[str]:
    """A doubled delimiter is an empty value after a key, and an escaped delimiter within a value."""
    delimiter = text[0]
    mark = re.escape(delimiter)
    # Some writers double the delimiter that ends a value: before a standard key or the end, it is no escape.
    pairs = re.findall(rf"([^{mark}]++){mark}?((?:[^{mark}]++|{mark}{mark}(?!\$[A-Za-z]|\Z))*+)", text)
    return [word.replace(2 * delimiter, delimiter) for pair in pairs for word in pair]
