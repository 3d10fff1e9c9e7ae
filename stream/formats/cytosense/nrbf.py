"""MS-NRBF, the format of .NET's BinaryFormatter, read as data.

A stream names .NET classes. Here a class is only a name and a list of members: nothing is looked up or built.
"""

import struct
from dataclasses import dataclass, field
from enum import IntEnum
from math import prod
from typing import Any, BinaryIO, NamedTuple

MAX_VALUES = 500_000  # members and array items in one stream, besides those of arrays of numbers
MAX_TEXT_BYTES = 32 << 20  # of all the names and strings in one stream
MAX_DEPTH = 40  # records within records
MAX_RANK = 32  # dimensions of an array


class Malformed(ValueError):
    """The bytes are not what the format allows. The message is a clause that says how."""


class CutShort(Malformed):
    """The stream stops before its end, as one does that is still being written."""


class TooLarge(Malformed):
    """The stream is past one of the stated limits."""


class Record(IntEnum):
    HEADER = 0
    CLASS_WITH_ID = 1
    SYSTEM_CLASS = 4
    CLASS = 5
    STRING = 6
    ARRAY = 7
    BOXED_PRIMITIVE = 8
    REFERENCE = 9
    NULL = 10
    END = 11
    LIBRARY = 12
    FEW_NULLS = 13
    MANY_NULLS = 14
    PRIMITIVE_ARRAY = 15
    OBJECT_ARRAY = 16
    STRING_ARRAY = 17


class Member(IntEnum):
    """The kinds of member whose declaration has more to it."""

    PRIMITIVE = 0
    SYSTEM_CLASS = 3
    CLASS = 4
    PRIMITIVE_ARRAY = 7


# The `struct` code of each primitive type. A TimeSpan (12) and a DateTime (13) are counts of ticks.
_CODES = {1: "?", 2: "B", 6: "d", 7: "h", 8: "i", 9: "q", 10: "b", 11: "f"}
_CODES |= {12: "q", 13: "Q", 14: "H", 15: "I", 16: "Q"}
_CHAR = 3
_DECIMAL = 5
_SHAPES_WITH_LOWER_BOUNDS = (3, 4, 5)


class Numbers(NamedTuple):
    """An array of numbers, which is left in the file until it is wanted."""

    offset: int
    length: int
    code: str  # for `struct` and NumPy


@dataclass(eq=False, repr=False)
class Instance:
    """The members of one object. Their names are in lower case, without that of their base class."""

    class_name: str
    members: dict[str, Any] = field(default_factory=dict)


class _Reference(NamedTuple):
    object_id: int


class _Nulls(NamedTuple):
    length: int


class _Class(NamedTuple):
    name: str
    members: list[str]
    primitives: list[int | None]  # the type of each member that is stored bare


def read_stream(file: BinaryIO, offset: int, end: int) -> Any:
    """The root of the stream that starts at byte `offset` and stops by byte `end`.

    Values are `Instance`, `Numbers`, lists, text, numbers and None. They may refer to each other in cycles.
    """
    return _Parser(file, offset, end).root()


class _Parser:
    def __init__(self, file: BinaryIO, offset: int, end: int) -> None:
        self._file = file
        self._position = offset
        self._end = end
        self._classes: dict[int, _Class] = {}
        self._objects: dict[int, Any] = {}
        self._references: list[tuple[Any, Any, int]] = []  # container, key, and the id that belongs there
        self._values_left = MAX_VALUES
        self._text_left = MAX_TEXT_BYTES
        if not 0 <= offset < end:
            raise CutShort("it ends too soon")
        file.seek(offset)

    def root(self) -> Any:
        if self._number("B") != Record.HEADER:
            raise Malformed("a stream has no header")
        root_id = self._number("i")
        self._bytes(12)  # the header's id and the format's version
        while (kind := self._number("B")) != Record.END:
            self._record(kind, depth=0)
        try:
            for container, key, object_id in self._references:
                container[key] = self._objects[object_id]
            return self._objects[root_id]
        except KeyError as error:
            raise Malformed(f"object {error} is missing") from error

    def _record(self, kind: int, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise TooLarge(f"it has records nested over {MAX_DEPTH} deep")
        self._spend(1)
        while kind == Record.LIBRARY:
            self._spend(1)
            self._number("i")
            self._text()
            kind = self._number("B")
        match kind:
            case Record.REFERENCE:
                return _Reference(self._number("i"))
            case Record.NULL:
                return None
            case Record.FEW_NULLS:
                return _Nulls(self._number("B"))
            case Record.MANY_NULLS:
                return _Nulls(self._number("I"))
            case Record.BOXED_PRIMITIVE:
                return self._primitive(self._number("B"))
            case Record.HEADER:  # a zero byte: Windows fills in a copy after it has given it its length
                raise CutShort("part of it is blank")
        object_id = self._number("i")
        value = self._object(kind, object_id, depth)
        self._objects[object_id] = value
        return value

    def _object(self, kind: int, object_id: int, depth: int) -> Any:
        match kind:
            case Record.STRING:
                return self._text()
            case Record.CLASS | Record.SYSTEM_CLASS:
                self._classes[object_id] = self._declaration(has_library=kind == Record.CLASS)
                return self._instance(self._classes[object_id], depth)
            case Record.CLASS_WITH_ID:
                declared = self._classes.get(self._number("i"))
                if declared is None:
                    raise Malformed("an object is of a class that was never declared")
                return self._instance(declared, depth)
            case Record.PRIMITIVE_ARRAY:
                length = self._number("I")
                return self._array(length, self._number("B"), depth)
            case Record.OBJECT_ARRAY | Record.STRING_ARRAY:
                return self._array(self._number("I"), None, depth)
            case Record.ARRAY:
                length = self._array_length()
                return self._array(length, self._bare_type(self._number("B")), depth)
        raise Malformed(f"it has a record of the unknown type {kind}")

    def _declaration(self, has_library: bool) -> _Class:
        name = self._text()
        count = self._number("I")
        self._spend(count)
        members = [self._text().rpartition("+")[2].lower() for _ in range(count)]
        primitives = [self._bare_type(kind) for kind in self._bytes(count)]
        if has_library:
            self._number("i")
        return _Class(name, members, primitives)

    def _bare_type(self, kind: int) -> int | None:
        """Read the rest of a member's declaration. Returns its primitive type, if it is stored bare."""
        if kind == Member.PRIMITIVE:
            return int(self._number("B"))
        if kind == Member.PRIMITIVE_ARRAY:
            self._number("B")
        if kind in (Member.SYSTEM_CLASS, Member.CLASS):
            self._text()
        if kind == Member.CLASS:
            self._number("i")
        return None

    def _instance(self, declared: _Class, depth: int) -> Instance:
        self._spend(len(declared.members))
        instance = Instance(declared.name)
        for name, primitive in zip(declared.members, declared.primitives, strict=True):
            if primitive is not None:
                value = self._primitive(primitive)
            else:
                value = self._record(self._number("B"), depth + 1)
            if isinstance(value, _Nulls):
                raise Malformed("a run of nulls is outside an array")
            if isinstance(value, _Reference):
                self._references.append((instance.members, name, value.object_id))
            instance.members[name] = value
        return instance

    def _array_length(self) -> int:
        shape = self._number("B")
        rank = self._number("I")
        if rank > MAX_RANK:
            raise Malformed(f"an array has {rank:,} dimensions")
        length = prod(self._number("I") for _ in range(rank))
        if shape in _SHAPES_WITH_LOWER_BOUNDS:
            self._bytes(4 * rank)
        return int(length)

    def _array(self, length: int, primitive: int | None, depth: int) -> Numbers | list[Any]:
        if primitive in _CODES:
            numbers = Numbers(self._position, length, _CODES[primitive])
            self._advance(length * struct.calcsize(numbers.code))
            self._file.seek(self._position)
            return numbers
        self._spend(length)
        if primitive is not None:
            return [self._primitive(primitive) for _ in range(length)]
        items: list[Any] = []
        while len(items) < length:
            item = self._record(self._number("B"), depth + 1)
            if isinstance(item, _Nulls):
                items += [None] * min(item.length, length - len(items))
                continue
            if isinstance(item, _Reference):
                self._references.append((items, len(items), item.object_id))
            items.append(item)
        return items

    def _primitive(self, primitive: int) -> Any:
        if primitive in _CODES:
            return self._number(_CODES[primitive])
        if primitive == _DECIMAL:
            return self._text()
        if primitive == _CHAR:  # in UTF-8, whose first byte gives the length
            first = self._bytes(1)
            rest = self._bytes(sum(first[0] >= lead for lead in (0xC0, 0xE0, 0xF0)))
            return (first + rest).decode(errors="replace")
        raise Malformed(f"it has a value of the unknown type {primitive}")

    def _text(self) -> str:
        length = 0
        for shift in range(0, 35, 7):  # seven bits a byte, lowest first
            byte = self._number("B")
            length |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        self._text_left -= length
        if self._text_left < 0:
            raise TooLarge(f"it has over {MAX_TEXT_BYTES >> 20} MB of text")
        return self._bytes(length).decode(errors="replace")

    def _number(self, code: str) -> Any:
        return struct.unpack("<" + code, self._bytes(struct.calcsize(code)))[0]

    def _bytes(self, count: int) -> bytes:
        self._advance(count)
        data = self._file.read(count)
        if len(data) < count:
            raise CutShort("it ends too soon")
        return data

    def _advance(self, count: int) -> None:
        self._position += count
        if self._position > self._end:
            raise CutShort("it ends too soon")

    def _spend(self, values: int) -> None:
        self._values_left -= values
        if self._values_left < 0:
            raise TooLarge(f"it has over {MAX_VALUES:,} values in one section")
