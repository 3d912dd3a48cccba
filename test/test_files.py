import pytest

from vidrec_ros.errors import VidrecError
from vidrec_ros.files import check_writable, replacing, write_file


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_file(tmp_path / "new/file", b"old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "new/file") as scratch:
        scratch.write_bytes(b"half")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in (tmp_path / "new").iterdir()] == [b"old"]


def test_a_link_and_private_permissions_survive(tmp_path):
    (tmp_path / "file").touch(0o600)
    (tmp_path / "link").symlink_to("file")
    write_file(tmp_path / "link", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["", "file/below"])
def test_an_impossible_output_is_refused(name, tmp_path):
    (tmp_path / "file").touch()
    for action in (check_writable, lambda path: write_file(path, b"")):
        with pytest.raises(VidrecError, match=f"^{tmp_path / name}: "):
            action(tmp_path / name)
