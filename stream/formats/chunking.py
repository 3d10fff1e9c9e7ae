"""From the blocks that a reader finds to the chunks that its caller asks for."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

Block = tuple[np.ndarray, np.ndarray | None]  # events, and their times if they have any


def joined(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    times = [elapsed for _, elapsed in blocks if elapsed is not None]
    return np.concatenate([values for values, _ in blocks]), np.concatenate(times) if times else None


def in_chunks(blocks: Iterable[Block], size: int) -> Iterator[Block]:
    """The same rows, `size` at a time."""
    held: list[Block] = []
    room = size
    for values, elapsed in blocks:
        first = 0
        while first < len(values):
            rows = slice(first, first + room)
            held.append((values[rows], None if elapsed is None else elapsed[rows]))
            first, room = rows.stop, room - len(held[-1][0])
            if not room:
                yield joined(held)
                held, room = [], size
    if held:
        yield joined(held)
