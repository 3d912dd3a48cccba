"""The messages in a bag's files, read from front to back.

No index, `metadata.yaml` or type definition is used, because a recorder that crashes leaves none.
"""

from __future__ import annotations

import io
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, NamedTuple

import zstandard
from mcap import records
from mcap.stream_reader import StreamReader
from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from vidrec_ros.errors import VidrecError
from vidrec_ros.recordings.streams import FOXGLOVE_KIND, PACKET_KIND

MAX_RECORD_BYTES = 2**30
TF_KIND = "tf2_msgs/msg/TFMessage"
_DEFINITIONS = {
    TF_KIND: "geometry_msgs/TransformStamped[] transforms",
    PACKET_KIND: "std_msgs/Header header; int32 width; int32 height; string encoding; uint64 pts; uint8 flags; "
    "bool is_bigendian; uint8[] data",
    FOXGLOVE_KIND: "builtin_interfaces/Time timestamp; string frame_id; uint8[] data; string format",
}
_MCAP, _SQLITE, _ROS1, _ZSTD = b"\x89MCAP", b"SQLite format 3", b"#ROSBAG V2.0\n", b"\x28\xb5\x2f\xfd"


@cache
def _typestore(ros1: bool) -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    for kind in _DEFINITIONS.keys() - store.types.keys():
        store.register(get_types_from_msg(_DEFINITIONS[kind].replace("; ", "\n"), kind))
    return store


class Message(NamedTuple):
    topic: str
    kind: str  # as ROS 2 names it, such as sensor_msgs/msg/Image
    data: bytes
    arrival_ns: int  # by the recorder's clock
    ros1: bool = False

    def parse(self) -> Any:
        """The fields of a standard message, under their ROS 2 names; None if it is damaged."""
        try:
            if self.ros1:
                # Not the store's own method, which refuses the field that RealSense Viewer appends to an image.
                definition = _typestore(True).get_msgdef(self.kind)
                fields = vars(definition.deserialize_ros1(self.data, 0, definition.cls, _typestore(True))[0])
                return SimpleNamespace(**{name.lower(): value for name, value in fields.items()})
            data = _unzstd(io.BytesIO(self.data)).read(MAX_RECORD_BYTES) if self.data[:4] == _ZSTD else self.data
            return _typestore(False).deserialize_cdr(data, self.kind)
        except Exception:  # generated code fails on bad bytes in many ways
            return None


def is_bag_file(path: Path) -> bool:
    return _magic(path).startswith((_MCAP, _SQLITE, _ROS1, _ZSTD))


def read_messages(path: Path, warn: Callable[[str], None], topic: str | None = None) -> Iterator[Message]:
    """All that can be read of one file, or of one topic in it. Damage ends it with a warning."""
    try:
        with ExitStack() as stack:
            for message in _open(path, stack, warn, topic):
                if topic in (None, message.topic):
                    yield message
    except VidrecError:
        raise
    except Exception:  # each format and compression has its own errors for a missing end
        warn(f"{path.name} is cut short or damaged; only what comes before the damage is used")


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def _unzstd(file: BinaryIO) -> BinaryIO:
    return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)


def _open(path: Path, stack: ExitStack, warn: Callable[[str], None], topic: str | None) -> Iterator[Message]:
    def opened() -> BinaryIO:
        file = stack.enter_context(path.open("rb"))
        return _unzstd(file) if packed else file

    packed = _magic(path).startswith(_ZSTD)
    magic = opened().read(16)
    if magic.startswith(_MCAP):
        return _read_mcap(opened())
    if magic.startswith(_ROS1):
        file = opened()
        file.read(len(_ROS1))
        return _read_ros1(file, {})

    log = Path(f"{path.resolve()}-wal")
    crashed = log.is_file() and log.stat().st_size > 0
    if packed or crashed:
        # SQLite needs a plain file, and replays a log by writing to it. The user's bag must stay as it is.
        try:
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "bag")
            with copy.open("wb") as file:
                shutil.copyfileobj(opened(), file)
            if crashed:
                shutil.copyfile(log, f"{copy}-wal")
                warn(f"{path.name} was not closed by its recorder, so its end may be missing")
        except OSError as error:
            raise VidrecError(f"{path}: cannot be unpacked ({error.strerror}); set TMPDIR to a larger disk") from error
        address = copy.as_uri()
    else:
        address = f"{path.resolve().as_uri()}?immutable=1"
    return _read_sqlite(
        stack.enter_context(closing(sqlite3.connect(address, uri=True, check_same_thread=False))), topic
    )


def _read_sqlite(database: sqlite3.Connection, topic: str | None) -> Iterator[Message]:
    database.execute("PRAGMA writable_schema = ON")  # or SQLite refuses a file that is shorter than its header says
    topics = {number: rest for number, *rest in database.execute("SELECT id, name, type FROM topics")}
    wanted = ",".join(str(int(number)) for number, (name, _) in topics.items() if topic in (None, name))
    # Not a WHERE: sqlite3 reads one row ahead, and would lose the topic's last message before a cut.
    query = f"SELECT topic_id, CASE WHEN topic_id IN ({wanted}) THEN data END, timestamp FROM messages"
    for number, data, arrival in database.execute(query):
        yield Message(topics[number][0], topics[number][1], data, arrival)


def _read_mcap(file: BinaryIO) -> Iterator[Message]:
    schemas: dict[int, str] = {}
    channels: dict[int, tuple[str, str, bool]] = {}
    for record in StreamReader(file, record_size_limit=MAX_RECORD_BYTES).records:
        if isinstance(record, records.Message):
            topic, kind, ros1 = channels[record.channel_id]
            yield Message(topic, kind, record.data, record.log_time, ros1)
        elif isinstance(record, records.Schema):
            schemas[record.id] = _ros2_name(record.name)
        elif isinstance(record, records.Channel):
            channels[record.id] = record.topic, schemas.get(record.schema_id, ""), record.message_encoding == "ros1"


def _read_ros1(file: BinaryIO, connections: dict[int, tuple[str, str]]) -> Iterator[Message]:
    index_position = None
    while file.read(1):
        file.seek(-1, io.SEEK_CUR)
        header, size = Header.read(file), read_uint32(file)
        operation = header.get_uint8("op")
        if operation == RecordType.CONNECTION:
            kind = Header.read(io.BytesIO(size.to_bytes(4, "little") + file.read(size))).get_string("type")
            connections[header.get_uint32("conn")] = header.get_string("topic"), _ros2_name(kind)
        elif operation == RecordType.MSGDATA:
            yield Message(
                *connections[header.get_uint32("conn")], read_bytes(file, size), header.get_time("time"), True
            )
        elif operation != RecordType.CHUNK:
            read_bytes(file, size)
            if operation == RecordType.BAGHEADER:
                index_position = header.get_uint64("index_pos")
        elif (compression := header.get_string("compression")) != "none":  # a plain chunk's records simply follow
            yield from _read_ros1(io.BytesIO(decompressors[compression](read_bytes(file, size))), connections)
    if index_position is not None and not 0 < index_position <= file.tell():
        raise EOFError


def _ros2_name(kind: str) -> str:
    package, name = kind.partition("/")[0], kind.rpartition("/")[2]
    return TF_KIND if kind == "tf/tfMessage" else f"{package}/msg/{name}"
