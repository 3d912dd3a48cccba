import struct

import av
import cv2
import numpy as np
import pytest
from bagwriting import difference, picture
from PIL import Image

from vidrec_ros.errors import VidrecError
from vidrec_ros.recordings import find_recordings, open_recording


def write_video(path, count=8, codec="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, (64, 48))
    for index in range(count):
        writer.write(picture(index))
    writer.release()
    return path


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "mp4v"), ("at 12:30 é.MOV", "mp4v"), ("a.avi", "MJPG"), ("a.mkv", "mp4v")]
)
def test_a_video_gives_its_frames_and_times(name, codec, tmp_path):
    recording = open_recording(write_video(tmp_path / name, codec=codec))
    assert list(recording.stamps) == [index * 40_000_000 for index in range(8)]
    frames = list(recording.frames({2, 7}))
    assert [frame.index for frame in frames] == [2, 7]
    assert all(difference(frame.image[..., 2], picture(frame.index)[..., 2]) < 5 for frame in frames)
    assert (recording.fixed_frame, frames[0].camera, recording.warnings) == (None, None, [])


@pytest.mark.parametrize(("matrix", "turns"), [((0, 1, -1, 0), -1), ((-1, 0, 0, -1), 2), ((0, -1, 1, 0), 1)])
def test_a_phone_video_is_turned_upright(matrix, turns, tmp_path):
    video = write_video(tmp_path / "phone.mp4")
    content = bytearray(video.read_bytes())
    a, b, c, d = (entry << 16 for entry in matrix)
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, a, b, 0, c, d)  # the track's display matrix
    video.write_bytes(content)
    assert difference(next(open_recording(video).frames()).image, np.rot90(picture(), turns)) < 5


def test_a_title_that_is_not_utf8_does_no_harm(tmp_path):
    with av.open(str(video := tmp_path / "titled.mp4"), "w") as container:
        container.metadata["title"] = "cafe"
        pictures = container.add_stream("mpeg4", 25, width=64, height=48)
        container.mux(pictures.encode(av.VideoFrame.from_ndarray(picture(), "bgr24")) + pictures.encode())
    video.write_bytes(video.read_bytes().replace(b"cafe", "café".encode("latin-1")))
    assert len(list(open_recording(video).frames())) == 1


def test_the_picture_is_found_and_turned_behind_a_sound_track(tmp_path):
    with av.open(str(video := tmp_path / "phone.mov"), "w") as container:
        sound, pictures = container.add_stream("aac", 8000), container.add_stream("mpeg4", 25, width=64, height=48)
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 1024), np.float32), "fltp")
        silence.sample_rate = 8000
        container.mux(sound.encode(silence) + sound.encode())
        container.mux(pictures.encode(av.VideoFrame.from_ndarray(picture(), "bgr24")) + pictures.encode())
    content = bytearray(video.read_bytes())
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)
    video.write_bytes(content)
    assert difference(next(open_recording(video).frames()).image, np.rot90(picture(), -1)) < 5
    for length in range(0, content.index(b"moov"), 37):
        video.write_bytes(content[:length])
        with pytest.raises(VidrecError, match="damaged"):
            open_recording(video)


def test_a_video_cut_short_gives_its_start(tmp_path):
    video = write_video(tmp_path / "a.avi", 40, "MJPG")
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    recording = open_recording(video)
    assert 10 < len(list(recording.frames())) < 30
    assert "cut short" in recording.warnings[0]


def test_images_come_in_natural_order_without_stray_files(tmp_path):
    for index, name in enumerate(["img1.PNG", "IMG2.png", "img9.bmp", "img10.JPG", "img011.jpeg"]):
        cv2.imwrite(str(tmp_path / name), picture(index))
    for name in ("Thumbs.db", ".DS_Store", "._img1.PNG", "notes.txt"):
        (tmp_path / name).write_text("stray")
    frames = list(open_recording(tmp_path).frames())
    assert [difference(frame.image, picture(frame.index)) < 2 for frame in frames] == [True] * 5


def test_a_photo_is_turned_as_its_exif_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(picture()[..., ::-1]).save(tmp_path / "photo.jpg", exif=exif, quality=95)
    assert difference(next(open_recording(tmp_path / "photo.jpg").frames()).image, np.rot90(picture(), -1)) < 2


def test_a_bad_image_is_named_and_only_bad_images_are_an_error(tmp_path):
    (tmp_path / "0.png").write_text("not an image")
    with pytest.raises(VidrecError, match=r"no frame can be read: 0\.png"):
        list(open_recording(tmp_path).frames())
    cv2.imwrite(str(tmp_path / "1.png"), picture())
    recording = open_recording(tmp_path)
    assert [frame.index for frame in recording.frames()] == [1]
    assert "0.png: the image is damaged" in recording.warnings[0]


@pytest.mark.parametrize(
    ("name", "cause"), [("missing", "No such file"), ("", "holds no bag"), ("a.mcap", "damaged"), ("a.mp4", "damaged")]
)
def test_what_is_no_recording_is_refused(name, cause, tmp_path):
    if "." in name:
        (tmp_path / name).touch()
    with pytest.raises(VidrecError, match=f"^{tmp_path / name}: .*{cause}"):
        open_recording(tmp_path / name)


def test_data_is_found_among_stray_files(tmp_path):
    folder = tmp_path / "tasse a\N{COMBINING GRAVE ACCENT} café"
    (folder / "take10").mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    for name in ("take2.MP4", "take2.csv", "object.yaml", "._take2.MP4", "photo.jpg", "../README.md", "../x.db3"):
        (folder / name).touch()
    (folder / "take3").symlink_to(tmp_path / "x.db3")
    assert find_recordings(tmp_path) == {"tasse à café": [folder / name for name in ("take2.MP4", "take3", "take10")]}


@pytest.mark.parametrize(
    ("file", "cause"), [("a.mp4", "no class folders"), ("a/1.jpg", "holds no bag"), ("a/metadata.yaml", "is a bag")]
)
def test_data_in_another_layout_is_refused(file, cause, tmp_path):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).touch()
    with pytest.raises(VidrecError, match=f"{cause}.*DATA/<class>/<recording>"):
        find_recordings(tmp_path)
