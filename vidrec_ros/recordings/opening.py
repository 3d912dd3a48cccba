"""From paths to recordings."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from vidrec_ros.errors import VidrecError
from vidrec_ros.recordings.bop import BopScene, is_scene, scene_files
from vidrec_ros.recordings.depth_topics import OFF
from vidrec_ros.recordings.media import IMAGE_SUFFIXES, VIDEO_SUFFIXES, Images, Video
from vidrec_ros.recordings.recording import Recording, visible_entries
from vidrec_ros.settings import SourceSettings

_BAG_NAME = re.compile(r"[^\s/]+\.(?:mcap|db3|bag)(?:\.zstd|\.active)?$", re.IGNORECASE | re.MULTILINE)


def open_recording(path: Path | str, source: SourceSettings = SourceSettings()) -> Recording:
    """A rosbag2 folder, a bag file, a video, a BOP scene, a folder of images or one image; or a link to one."""
    path = Path(path)
    try:
        if files := bag_files(path):
            from vidrec_ros.recordings.bags import Bag  # its libraries take 0.1 s to load

            bag = Bag(path, files, source)
            if missing := _missing_splits(path, files):
                bag.warn(f"{missing} file(s) that metadata.yaml lists are missing; the rest is used")
            return bag
        if path.is_file():
            return Images(path, [path]) if _has_suffix(path, IMAGE_SUFFIXES) else Video(path)
        if is_scene(path):
            return BopScene(path, source.fixed_frame, source.depth_topic != OFF)
        if images := _image_files(path):
            return Images(path, images)
    except OSError as error:
        raise VidrecError(f"{error.filename or path}: cannot be read ({error.strerror}); check the path") from error
    raise VidrecError(f"{path}: holds no bag files and no images; give the recording's own folder or file")


def bag_files(path: Path) -> list[Path]:
    """The files of a bag, in order; none if this is no bag."""
    if path.is_dir():
        files = [entry for entry in visible_entries(path) if _BAG_NAME.search(entry.name) and not entry.is_dir()]
        # A recorder that dies while it compresses a file leaves both forms, and only the plain one is whole.
        return [file for file in files if not (file.suffix == ".zstd" and file.with_suffix("") in files)]
    if not path.is_file() or _has_suffix(path, IMAGE_SUFFIXES + VIDEO_SUFFIXES):
        return []
    from vidrec_ros.recordings.storage import is_bag_file

    return [path] if is_bag_file(path) else []


def recording_files(path: Path) -> Iterator[Path]:
    """The files that a recording may be read from, but for its labels."""
    if not path.is_dir():
        yield path
    elif is_scene(path):
        yield from scene_files(path)
    else:
        yield from (path / "metadata.yaml", *bag_files(path), *_image_files(path))


def find_recordings(data: Path | str, also: tuple[str, ...] = ()) -> dict[str, list[Path]]:
    """The recordings of each class in `DATA/<class>/<recording>`. A BOP scene may stand for a class, or for DATA.

    Files with the suffixes in `also` are listed with them.
    """
    layout = "lay the recordings out as DATA/<class>/<recording>"
    found = {}
    try:
        if is_scene(Path(data)):
            return {Path(data).resolve().name: [Path(data)]}
        for folder in filter(Path.is_dir, visible_entries(Path(data))):
            wanted = (
                entry for entry in visible_entries(folder) if _is_recording(entry) or entry.suffix.lower() in also
            )
            recordings = [folder] if is_scene(folder) else list(wanted)
            if (folder / "metadata.yaml").exists():
                raise VidrecError(f"{folder}: is a bag, where a class's folder should be; {layout}")
            if not recordings:
                raise VidrecError(f"{folder}: holds no bag, video or folder of images; {layout}")
            found[unicodedata.normalize("NFC", folder.name)] = recordings  # macOS stores accents apart
    except OSError as error:
        raise VidrecError(f"{error.filename}: cannot be read ({error.strerror}); {layout}") from error
    if not found:
        raise VidrecError(f"{data}: has no class folders; {layout}")
    return found


def _has_suffix(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.suffix.lower() in suffixes or (path.is_symlink() and path.resolve().suffix.lower() in suffixes)


def _image_files(folder: Path) -> list[Path]:
    return [entry for entry in visible_entries(folder) if _has_suffix(entry, IMAGE_SUFFIXES)]


def _is_recording(path: Path) -> bool:
    path.stat()  # a broken link is an error, not a stray file
    named_as_bag = _BAG_NAME.search(path.name) or _BAG_NAME.search(path.resolve().name)
    return path.is_dir() or bool(named_as_bag) or _has_suffix(path, VIDEO_SUFFIXES)


def _missing_splits(path: Path, files: list[Path]) -> int:
    metadata = path / "metadata.yaml"
    listed = _BAG_NAME.findall(metadata.read_text(errors="replace")) if metadata.is_file() else []
    return max(len({name.removesuffix(".zstd") for name in listed}) - len(files), 0)
