"""What drivers, viewers and phones write besides JPEG and plain rows."""

from dataclasses import replace

import av
import bagwriting
import cv2
import numpy as np
import pillow_heif
import pytest
from bagwriting import PERIOD_NS, ROS1, START_NS, Messages, difference, picture, video_packets, write_ros1, write_ros2
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from vidrec_ros.errors import VidrecError
from vidrec_ros.recordings import open_recording
from vidrec_ros.recordings.images import decode_image
from vidrec_ros.recordings.streams import ImageStream
from vidrec_ros.settings import SourceSettings
from vidrec_ros.tf.buffer import stamp_of

make = Messages()
PICTURES = [picture(index) for index in range(14)]
PACKETS = video_packets(PICTURES)


def video_bag(path, kind, form, packets):
    topic = f"/camera/image_raw/{kind}"
    messages = [(topic, make.video(kind, form, data, START_NS + index * PERIOD_NS)) for index, data in packets]
    return write_ros2(path / "bag", [("/camera/camera_info", make.info()), *messages])


def shown(frames):
    """The number of the picture in each, which must be the one that its stamp names."""
    numbers = [(frame.stamp_ns - START_NS) // PERIOD_NS for frame in frames]
    assert all(difference(it.image[..., 2], PICTURES[n][..., 2]) < 4 for it, n in zip(frames, numbers, strict=True))
    return numbers


@pytest.mark.parametrize(
    ("kind", "form", "encoder", "b_frames"),
    [
        ("ffmpeg", "libx264", "libx264", 0),
        ("ffmpeg", "hevc_nvenc", "libx265", 2),
        ("ffmpeg", "h264;yuv420p;bgr8;rgb8", "libx264", 2),
        ("foxglove", "h264", "libx264", 0),
        ("foxglove", "h265", "libx265", 0),
        ("compressed", "H264", "libx264", 2),
        ("compressed", "hevc", "libx265", 0),
    ],
)
def test_video_on_a_topic_gives_each_picture_under_its_own_stamp(kind, form, encoder, b_frames, tmp_path):
    bag = video_bag(tmp_path, kind, form, video_packets(PICTURES, encoder, b_frames))
    recording = open_recording(bag, SourceSettings(image_topic="/camera/image_raw"))
    frames = list(recording.frames())
    assert shown(frames) == list(range(14))
    assert shown(list(recording.frames({4, 13}))) == [4, 13]
    assert (frames[0].camera.focal, frames[0].frame_id, recording.warnings) == (71, "optical", [])


def test_reordered_packets_that_were_stamped_as_they_left_get_their_pictures_stamps(tmp_path):
    packets = enumerate(data for _, data in video_packets(PICTURES, b_frames=2))
    assert shown(list(open_recording(video_bag(tmp_path, "compressed", "h264", packets)).frames())) == list(range(14))


@pytest.mark.parametrize(("encoder", "b_frames"), [("libx264", 0), ("libx264", 2), ("libx265", 0)])
def test_a_bag_that_starts_between_keyframes_waits_for_the_next(encoder, b_frames, tmp_path):
    recording = open_recording(video_bag(tmp_path, "ffmpeg", encoder, video_packets(PICTURES, encoder, b_frames)[2:]))
    assert shown(list(recording.frames())) == list(range(6, 14))
    assert "skipped 4 bad frame(s); in frame 0, the video gives no picture until its next key" in recording.warnings[0]


def sliding(count):
    """A texture that moves, so that each picture needs the one before."""
    texture = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (48, 200, 3), np.uint8), (0, 0), 1.5)
    return [np.ascontiguousarray(texture[:, 2 * index : 2 * index + 64]) for index in range(count)]


def decoded(packets, form):
    """The pictures by number, and how many messages gave none."""
    stream = ImageStream()
    messages = [make.video("ffmpeg", form, data, index * PERIOD_NS) for index, data in packets]
    pictures = [picture for message in messages for picture in stream.unpack(message)] + stream.flush()
    return {stamp_of(it) // PERIOD_NS: stream.decode(it) for it in pictures}, stream.count_skipped()


@pytest.mark.parametrize("b_frames", [0, 2])
@pytest.mark.parametrize("encoder", ["libx264", "libx265"])
def test_whichever_packet_is_lost_no_picture_is_smeared_or_misstamped(encoder, b_frames):
    packets = video_packets(sliding(18), encoder, b_frames)
    whole, _ = decoded(packets, encoder)
    for lost in range(1, 12):
        pictures, skipped = decoded(packets[:lost] + packets[lost + 1 :], encoder)
        assert [index for index, image in pictures.items() if difference(image, whole[index])] == [], lost
        assert {0, *range(12, 18)} <= pictures.keys()
        assert skipped == 17 - len(pictures)


@pytest.mark.parametrize("options", ["", ":cqm4=" + ",".join(map(str, range(8, 24))) + ":8x8dct=1", ":slices=2"])
@pytest.mark.parametrize("count", [1, 16], ids=["one", "a whole cycle of frame numbers"])
def test_h264_with_rare_keyframes_is_whole_up_to_a_loss_and_from_the_next_keyframe(count, options):
    packets = video_packets(sliding(50), options=f":keyint=45:min-keyint=45{options}")
    assert list(decoded(packets[:20] + packets[20 + count :], "h264")[0]) == [*range(20), *range(45, 50)]


def test_a_bag_that_lost_a_packet_says_so(tmp_path):
    recording = open_recording(video_bag(tmp_path, "ffmpeg", "h264", PACKETS[:2] + PACKETS[3:]))
    assert shown(list(recording.frames())) == [0, 1, *range(6, 14)]
    assert "skipped 3 bad frame(s)" in recording.warnings[0]
    assert "check that no message is lost" in recording.warnings[0]


@pytest.mark.parametrize("kind", ["ffmpeg", "foxglove"])
def test_another_codec_is_named(kind, tmp_path):
    with pytest.raises(VidrecError, match="codec 'vp9' is not supported"):
        list(open_recording(video_bag(tmp_path, kind, "vp9", PACKETS)).frames())


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 5), st.integers(0, 900), st.binary(max_size=40))
def test_video_recovers_from_any_damage_at_the_next_keyframe(damaged, length, junk):
    stream, pictures = ImageStream(), []
    for index, data in PACKETS:
        pictures += stream.unpack(
            make.video("ffmpeg", "h264", data[:length] + junk if index == damaged else data, index)
        )
    last = {it.header.stamp.nanosec: it for it in pictures + stream.flush()}
    assert all(difference(stream.decode(last[index])[..., 2], PICTURES[index][..., 2]) < 4 for index in range(6, 14))


@pytest.mark.parametrize(("padding", "step"), [(0, None), (8, None), (0, 0), (0, "packed")])
@pytest.mark.parametrize("encoding", ["nv12", "nv21", "nv24"])
def test_semi_planar_yuv(encoding, padding, step):
    blue, green, red = picture().transpose(2, 0, 1).astype(float)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    chroma = np.dstack([128 + 0.4955 * (blue - luma), 128 + 0.6266 * (red - luma)])
    chroma = {"nv12": chroma[::2, ::2], "nv21": chroma[::2, ::2, ::-1], "nv24": chroma}[encoding]
    planes = [16 + luma * 219 / 255, chroma.reshape(len(chroma), -1)]
    rows = [np.pad(plane, ((0, 0), (0, padding * plane.shape[1] // 64))).ravel() for plane in planes]
    data = np.concatenate(rows).round().astype(np.uint8)
    step = {None: 64 + padding, 0: 0, "packed": len(data) // 48}[step]
    message = replace(make.raw(picture(), encoding), data=data, step=step)
    assert difference(decode_image(message), picture()) < 2
    with pytest.raises(VidrecError, match="bytes are not"):
        decode_image(replace(message, data=data[: 64 * 60]))


def test_a_bayer_image_that_was_compressed_as_mono8_is_grey():
    grey = np.random.default_rng(0).integers(0, 256, (48, 64), np.uint8)
    message = make.compressed(grey, "bayer_rggb8; png compressed mono8", suffix=".png")
    assert difference(decode_image(message), np.dstack([grey] * 3)) == 0


@pytest.mark.parametrize("form", ["bag", "folder"])
def test_a_16_bit_recording_has_one_depth_however_dark_a_frame_is(form, tmp_path):
    images = [np.full((48, 64), level, np.uint16) for level in (160, 4000, 800)]
    for index, image in enumerate(images):
        cv2.imwrite(str(tmp_path / f"{index}.png"), image)
    bag = write_ros2(tmp_path / "bag", [("/image", make.raw(image, "mono16")) for image in images])
    recording = open_recording(bag if form == "bag" else tmp_path)
    assert [frame.image.max() for frame in recording.frames({0})] == [10]
    assert [frame.image.max() for frame in recording.frames()] == [10, 250, 50]


def test_a_live_16_bit_stream_keeps_its_depth_when_it_gets_dark():
    stream = ImageStream()
    messages = [make.raw(np.full((48, 64), level, np.uint16), "mono16") for level in (4000, 800, 160)]
    assert [stream.decode(message).max() for message in messages] == [250, 50, 10]


@pytest.mark.parametrize("shape", [(16, 60000), (60000, 16), (16, 2000), (2000, 33000)])
def test_a_strip_is_refused(shape):
    with pytest.raises(VidrecError, match=f"{shape[1]}x{shape[0]}; give images at most"):
        decode_image(replace(make.raw(picture()), height=shape[0], width=shape[1]))


def test_heic_photos_are_whole_and_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = pillow_heif.from_pillow(Image.fromarray(picture(size=(160, 128))[..., ::-1]))
    photo.save(tmp_path / "IMG_1.HEIC", quality=90, tile_size=64)
    photo.save(tmp_path / "IMG_2.heif", quality=90, exif=exif.tobytes())
    (tmp_path / "IMG_3.HEIC").write_bytes((tmp_path / "IMG_1.HEIC").read_bytes()[:300])
    recording = open_recording(tmp_path)
    tiled, turned = recording.frames()
    assert difference(tiled.image, picture(size=(160, 128))) < 3
    assert difference(turned.image, np.rot90(picture(size=(160, 128)), -1)) < 3
    assert "IMG_3.HEIC: the image is damaged" in recording.warnings[0]
    assert next(open_recording(tmp_path / "IMG_1.HEIC").frames()).image.shape == (128, 160, 3)


def test_an_edit_list_hides_a_videos_start(tmp_path):
    with av.open(str(video := tmp_path / "trimmed.mov"), "w") as container:
        stream = container.add_stream("mpeg4", 25, width=64, height=48)
        for image in [*PICTURES, None]:
            for packet in stream.encode(None if image is None else av.VideoFrame.from_ndarray(image, "bgr24")):
                packet.pts = packet.dts = packet.pts - 5  # the muxer hides what lies before zero
                container.mux(packet)
    recording = open_recording(video)
    frames = list(recording.frames())
    assert (len(frames), recording.warnings) == (9, [])
    assert np.argmin([difference(frames[0].image, image) for image in PICTURES]) == 5


def test_a_realsense_viewers_bag_needs_no_option(tmp_path, monkeypatch):
    serialize = ROS1.serialize_ros1

    def with_depth_units(message, kind):
        return bytes(serialize(message, kind)) + bytes(4 * kind.endswith("Image"))

    monkeypatch.setattr(bagwriting.ROS1, "serialize_ros1", with_depth_units)
    images, infos = Messages(ROS1, "1"), Messages(ROS1, "")
    depth, colour = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"
    lens = {"d": [-0.05, 0.06, 0, 0, -0.02], "model": "Inverse Brown Conrady", "p": np.zeros((3, 3))}
    entries = [
        (f"{depth}/info/camera_info", infos.info(k=[[40, 0, 31], [0, 40, 23], [0, 0, 1]], model="Brown Conrady")),
        (f"{depth}/image/data", images.raw(np.full((48, 64), 700, np.uint16), "mono16")),
        (f"{colour}/info/camera_info", infos.info(**lens)),
        (f"{colour}/image/data", images.raw(picture())),
    ]
    (frame,) = open_recording(write_ros1(tmp_path / "both.bag", entries)).frames()
    assert (frame.camera.focal, frame.camera.distortion.tolist()) == (71, lens["d"])
    assert difference(frame.image, picture()) == 0
    with pytest.raises(VidrecError, match="holds depth"):
        open_recording(write_ros1(tmp_path / "depth.bag", entries[:2]))
    assert next(open_recording(write_ros1(tmp_path / "c.bag", [entries[0], entries[3]])).frames()).camera is None
