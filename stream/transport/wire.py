"""The wire protocol, as docs/wire-protocol.md gives it. No sockets here."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from ..errors import InputError
from ..formats.events import Instrument
from ..ingest.batch import Place, Span
from ..ingest.sample import Sample
from ..ingest.units import MILLILITRE, SECOND, flow_volume_ml

MAX_HEADER_BYTES = 64 << 10
MAX_FRAME_BYTES = 4 << 20
MAX_CHANNELS = 512
MAX_SECONDS = 3600
MAX_STREAMS = 256  # open at once
MAX_FILE_SAMPLES = 1_000_000
MAX_SOURCES = 64  # in one store
ALL = 2**48 - 1  # past the last batch of any stream: acknowledges a file that is counted already

Name = Annotated[str, Meta(min_length=1, max_length=64)]
Number = Annotated[int, Meta(ge=0, lt=2**48)]
Buffer = Any  # bytes, a memoryview or an array


class FilePart(Struct, forbid_unknown_fields=True):
    """What `send` adds to a batch of a file, so that the run counts it as a replay would."""

    place: Place
    sample: Sample
    first: Number  # the number of the batch's first event in its sample
    ends_sample: bool
    host: str
    opening: str  # by which a store of format 1 knew the file


class Header(Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    version: Literal[1, 2]
    stream: Name
    seq: Number
    time: Annotated[float, Meta(ge=0, lt=2**32)]
    channels: Annotated[tuple[str, ...], Meta(min_length=1, max_length=MAX_CHANNELS)]
    source: Name | None = None
    seconds: Annotated[float, Meta(ge=0, le=MAX_SECONDS)] = 0.0
    volume_ml: Annotated[float, Meta(ge=0, le=10_000)] | None = None
    lost: Annotated[int, Meta(ge=0, le=10**9)] = 0
    oldest: Number = 0
    last: bool = False
    instrument: Instrument | None = None
    ceilings: dict[str, Annotated[float, Meta(ge=-3e38, le=3e38)]] | None = None
    file: FilePart | None = None  # in version 2


class Reply(Struct, omit_defaults=True):
    type: Literal["ack", "resend", "refused"]
    stream: str | None = None
    next: int | None = None
    seq: int | None = None
    reason: str | None = None


class _Address(Struct):
    stream: Name
    seq: Number


class Message(Struct, gc=False):
    header: Header
    values: Buffer
    times: np.ndarray | None
    events: int
    span: Span
    has_volume: bool


_decode_header = msgspec.json.Decoder(Header).decode
decode_reply = msgspec.json.Decoder(Reply).decode
encode = msgspec.json.Encoder().encode


def parse(frames: Sequence[Buffer], flow_ul_per_min: float | None = None) -> Message:
    """Check a message whole. An `InputError` says why it is refused."""
    if not 2 <= len(frames) <= 3:
        raise InputError("a batch has two frames, header and events, and may have a third for times")
    if len(frames[0]) > MAX_HEADER_BYTES:
        raise InputError(f"the header is over {MAX_HEADER_BYTES} bytes")
    try:
        header = _decode_header(frames[0])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        unit = "; `time` is in Unix seconds" if "$.time`" in str(error) else ""
        raise InputError(f"bad header: {str(error)[:200]}{unit}") from None
    if not (header.stream.isprintable() and (header.source or "").isprintable() and all(header.channels)):
        raise InputError("`stream` and `source` must be printable, and every channel must have a name")
    if header.file and not _is_sound(header.file, header):
        raise InputError("`file` is for `phytostream send`, and this one describes no sample")
    size = len(frames[1])
    if size > MAX_FRAME_BYTES:
        raise InputError(f"the events take over {MAX_FRAME_BYTES} bytes; send smaller batches")
    events, rest = divmod(size, 4 * len(header.channels))
    if rest:
        raise InputError(f"{size} bytes are not whole events of {len(header.channels)} float32 channels")

    start, length = round(header.time * SECOND), round(header.seconds * SECOND)
    times = None
    if len(frames) == 3:
        if len(frames[2]) != 8 * events:
            raise InputError(f"the times take {len(frames[2])} bytes, not 8 for each of {events} events")
        times = np.frombuffer(frames[2], "<i8")
        if events and (times[0] < start or times[-1] > start + length or (times[1:] < times[:-1]).any()):
            raise InputError("the times must ascend, from `time` to no later than `time` + `seconds`")
    volume_ml = header.volume_ml
    if volume_ml is None and flow_ul_per_min and length:
        volume_ml = flow_volume_ml(flow_ul_per_min, length / SECOND)
    span = Span(start, start + length, round((volume_ml or 0) * MILLILITRE), header.lost)
    return Message(header, frames[1], times, events, span, volume_ml is not None)


def _is_sound(part: FilePart, header: Header) -> bool:
    return (
        header.version == 2
        and part.sample.is_sound()
        and part.sample.source == header.source
        and 0 <= part.place.number < part.place.samples <= MAX_FILE_SAMPLES
    )


def refusal(frames: Sequence[Buffer], reason: str) -> Reply:
    """The reply to a bad message, naming its batch where the header allows."""
    try:
        address = msgspec.json.decode(frames[0][:MAX_HEADER_BYTES], type=_Address)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, IndexError):
        return Reply("refused", reason=reason)
    return Reply("refused", address.stream, seq=address.seq, reason=reason)


def event_times(messages: Sequence[Message]) -> np.ndarray:
    """Unix microseconds of every event. Without times of their own, events are spread over their batch."""
    if len(messages) == 1:
        times, events, span = messages[0].times, messages[0].events, messages[0].span
        if times is None:
            return span.start + np.arange(events) * (span.end - span.start) // max(events, 1)
        return np.require(times, requirements=("A", "W"))
    if messages[0].times is not None:
        return np.concatenate([message.times for message in messages])
    each = np.array(
        [(message.events, message.span.start, message.span.end - message.span.start) for message in messages]
    )
    events, start, length, first = np.repeat([*each.T, each[:, 0].cumsum() - each[:, 0]], each[:, 0], axis=1)
    return start + (np.arange(len(first)) - first) * length // events


def batch_events(channels: int) -> int:
    """How many events a sender puts in one batch at most."""
    return min(32_768, MAX_FRAME_BYTES // (4 * channels))
