import numpy as np
import pytest

from vidrec_ros.errors import VidrecError
from vidrec_ros.teaching.object_file import read_object_file

TOP = "  top: {position: [0, 0, 0.06], rpy_deg: [180, 0, 0]}\n"


@pytest.mark.parametrize("name", ["object.yaml", "object.yml", "Object.YAML", "object.yaml.txt"])
def test_it_is_read_under_any_of_its_names(name, tmp_path):
    (tmp_path / name).write_text(f"front_azimuth_deg: 0\ngrasps:\n{TOP}")
    about = read_object_file(tmp_path)
    assert about.front_azimuth_deg == 0
    assert about.grasps["top"][2] == pytest.approx(np.array([0, 0, -1, 0.06]))


def test_two_files_or_a_broken_link_are_refused(tmp_path):
    (tmp_path / "object.yml").symlink_to("absent")
    with pytest.raises(VidrecError, match=r"object\.yml: cannot be read"):
        read_object_file(tmp_path)
    (tmp_path / "object.yaml").touch()
    with pytest.raises(VidrecError, match=r"has both object\.yaml and object\.yml"):
        read_object_file(tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"grasps:\n{TOP}{TOP}", "'top' is given twice, in lines 2 and 3"),
        (f"grasps:\n{TOP}'grasps': {{}}", "'grasps' is given twice, in lines 1 and 3"),
        ("grasps: {a: {position: {x: 0, y: 0, z: 0, x: 1}, rpy_deg: [0, 0, 0]}}", "'x' is given twice"),
        (f"grasps:\n{TOP.replace('0.06', '60')}", "grasp 'top' is 60 m from .* in metres"),
        (f"grasps:\n{TOP.replace('0.06', '1e300')}", "grasp 'top' is .* m from"),
        ("? [a]\n: b", "is not valid YAML"),
        ("mesh_unit: furlong", "mesh_unit must be one of m, cm, mm, in"),
        ("mesh_up: w", "mesh_up must be one of z, y, x"),
        ("category: cars", "category must be one of true, false"),
        ("height: 145", "height must be in metres"),
        ("height: 14 cm", "height must be a number"),
        ("path: x", "'path' is not one of"),
    ],
)
def test_a_mistake_is_named(text, cause, tmp_path):
    (tmp_path / "object.yaml").write_text(text)
    with pytest.raises(VidrecError, match=rf"object\.yaml: {cause}"):
        read_object_file(tmp_path)


def test_a_grasp_is_out_of_reach_sooner_once_the_object_is_known_to_be_small(tmp_path):
    (tmp_path / "object.yaml").write_text(f"grasps:\n{TOP.replace('0.06', '1.5')}")
    read_object_file(tmp_path).check_grasps((1.2, 0.8, 0.2))
    with pytest.raises(VidrecError, match=r"more than 1\.1 m"):
        read_object_file(tmp_path).check_grasps((0.1, 0.1, 0.1))
