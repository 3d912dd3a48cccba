"""Bags in the forms that recorders and drivers produce, written message by message."""

from fractions import Fraction

import av
import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from vidrec_ros.geometry import quaternion_of

ROS2, ROS1 = get_typestore(Stores.ROS2_HUMBLE), get_typestore(Stores.ROS1_NOETIC)
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
PACKET = "std_msgs/Header header,int32 width,int32 height,string encoding,uint64 pts,uint8 flags,bool is_bigendian,"
FOXGLOVE = "builtin_interfaces/Time timestamp,string frame_id,uint8[] data,string format"
for name, definition in {
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": f"{PACKET}uint8[] data",
    "foxglove_msgs/msg/CompressedVideo": FOXGLOVE,
}.items():
    ROS2.register(get_types_from_msg(definition.replace(",", "\n"), name))
START_NS, PERIOD_NS = 1_700_000_000 * 10**9, 40_000_000
BAYER_PATTERNS = ("rggb", "bggr", "gbrg", "grbg")
RAW_ENCODINGS = [
    *("bgr8", "rgb8", "bgra8", "rgba8", "8UC3", "8UC4", "rgb16", "bayer_rggb16"),
    *(f"bayer_{pattern}8" for pattern in BAYER_PATTERNS),
    *("yuv422", "uyvy", "yuv422_yuy2", "yuyv", "mono8", "8UC1", "mono16"),
]


def picture(index=0, size=(64, 48)):
    """Smooth, so that it survives Bayer and JPEG, and different in every channel and frame."""
    x, y = np.meshgrid(np.linspace(20, 230, size[0]), np.linspace(30, 200, size[1]))
    return np.dstack([x, y, np.full_like(x, 20 + 11 * index % 220)]).astype(np.uint8)


def difference(image, expected):
    assert image.shape == expected.shape
    assert image.dtype == np.uint8
    return np.abs(image.astype(int) - expected).mean()


def pixels_in(encoding, bgr):
    """What a sensor with this encoding delivers, worked out from the encoding's name."""
    layout = encoding.removesuffix("16").removesuffix("8")
    layout = {"8UC1": "mono", "8UC3": "bgr", "8UC4": "bgra", "yuv422": "uyvy", "yuv422_yuy2": "yuyv"}.get(
        layout, layout
    )
    blue, green, red = bgr.transpose(2, 0, 1).astype(float)
    planes = {"b": blue, "g": green, "r": red, "a": np.full_like(red, 255)}
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    pixels = luma.copy()
    if layout.startswith("bayer"):
        for place, colour in enumerate(layout[-4:]):
            pixels[place // 2 :: 2, place % 2 :: 2] = planes[colour][place // 2 :: 2, place % 2 :: 2]
    elif layout in ("uyvy", "yuyv"):
        chroma = 128 + 0.4955 * (blue - luma)
        chroma[:, 1::2] = 128 + 0.6266 * (red - luma)[:, ::2]
        pair = [16 + luma * 219 / 255, chroma]
        pixels = np.dstack(pair if layout == "yuyv" else pair[::-1])
    elif layout != "mono":
        pixels = np.dstack([planes[colour] for colour in layout])
    return pixels.round().astype("<u2") * 257 if encoding.endswith("16") else pixels.round().astype(np.uint8)


def video_packets(images, encoder="libx264", b_frames=0, options=""):
    """The number of each packet's image, and its bytes, as they leave the encoder. Every sixth is a keyframe."""
    codec = av.CodecContext.create(encoder, "w")
    (codec.height, codec.width), codec.pix_fmt, codec.time_base = images[0].shape[:2], "yuv420p", Fraction(1, 25)
    own = f"keyint=6:min-keyint=6:scenecut=0:open-gop=0:b-adapt=0:bframes={b_frames}:repeat-headers=1{options}"
    quiet = ":log-level=none" if encoder == "libx265" else ""
    codec.options = {"crf": "12", "preset": "ultrafast", f"{encoder.removeprefix('lib')}-params": own + quiet}
    frames = [av.VideoFrame.from_ndarray(image, "bgr24") for image in images]
    for index, frame in enumerate(frames):
        frame.pts = index
    return [(packet.pts, bytes(packet)) for frame in [*frames, None] for packet in codec.encode(frame)]


class Messages:
    def __init__(self, store=ROS2, frame_id="optical"):
        self.store, self.frame_id = store, frame_id

    def new(self, name, *fields):
        return self.store.types[name.replace("/", "/msg/")](*fields)

    def header(self, stamp, frame_id=None):
        sequence = [0] if self.store is ROS1 else []
        time = self.new("builtin_interfaces/Time", *divmod(stamp, 10**9))
        return self.new("std_msgs/Header", *sequence, time, self.frame_id if frame_id is None else frame_id)

    def raw(self, pixels, encoding="bgr8", stamp=START_NS, padding=0):
        rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)), constant_values=99)
        layout = (*pixels.shape[:2], encoding, int(pixels.dtype.byteorder == ">"), rows.shape[1])
        return self.new("sensor_msgs/Image", self.header(stamp), *layout, rows.ravel())

    def compressed(self, pixels, form="jpeg", stamp=START_NS, suffix=".jpg"):
        data = cv2.imencode(suffix, pixels)[1].ravel()
        return self.new("sensor_msgs/CompressedImage", self.header(stamp), form, data)

    def video(self, kind, form, data, stamp=START_NS):
        header, data = self.header(stamp), np.frombuffer(data, np.uint8)
        if kind == "ffmpeg":
            return self.new("ffmpeg_image_transport_msgs/FFMPEGPacket", header, 0, 0, form, 0, 0, False, data)
        if kind == "foxglove":
            return self.new("foxglove_msgs/CompressedVideo", header.stamp, header.frame_id, data, form)
        return self.new("sensor_msgs/CompressedImage", header, form, data)

    def info(self, size=(64, 48), k=None, d=(), model="plumb_bob", r=None, p=None, binning=(0, 0), roi=None, stamp=0):
        k = np.array([[70, 0, size[0] / 2 - 1], [0, 72, size[1] / 2 - 1], [0, 0, 1]] if k is None else k, float)
        matrices = (d, k, np.eye(3) if r is None else r, np.column_stack([k if p is None else p, np.zeros(3)]))
        x, y, width, height = roi or (0, 0, 0, 0)
        region = self.new("sensor_msgs/RegionOfInterest", x, y, height, width, False)
        fields = (size[1], size[0], model, *(np.array(matrix, float).ravel() for matrix in matrices), *binning, region)
        return self.new("sensor_msgs/CameraInfo", self.header(stamp or START_NS), *fields)

    def tf(self, parent, child, pose, stamp=START_NS):
        shift = self.new("geometry_msgs/Vector3", *pose[:3, 3])
        transform = self.new(
            "geometry_msgs/Transform", shift, self.new("geometry_msgs/Quaternion", *quaternion_of(pose))
        )
        stamped = self.new("geometry_msgs/TransformStamped", self.header(stamp, parent), child, transform)
        return self.new("tf2_msgs/TFMessage", [stamped])


def write_ros2(path, entries, storage="MCAP", compression=None):
    """`entries` are (topic, message[, arrival]). Bytes stand for a custom type whose definition is incomplete."""
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        _write(writer, entries, ROS2, ROS2.serialize_cdr, {"rihs01": "RIHS01_" + "0" * 64})
    return path


def write_ros1(path, entries, compression=None):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 20_000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        _write(writer, entries, ROS1, ROS1.serialize_ros1, {"md5sum": "0" * 32})
    return path


def _write(writer, entries, store, serialize, digest):
    connections = {}
    for order, (topic, message, *arrival) in enumerate(entries):
        custom = isinstance(message, bytes)
        kind = "acme_msgs/msg/Gripper" if custom else message.__msgtype__
        if topic not in connections:
            definition = {"msgdef": "acme_msgs/Missing part", **digest} if custom else {"typestore": store}
            connections[topic] = writer.add_connection(topic, kind, **definition)
        data = message if custom else serialize(message, kind)
        writer.write(connections[topic], arrival[0] if arrival else START_NS + order, data)
