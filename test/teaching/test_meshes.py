"""Meshes as people save them, to views, shapes and models."""

import math
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image
from scenes import assert_placed, pairs, watch

from vidrec_ros import PRESETS, Recognizer, VidrecError, load_model, open_recording, save_model, teach
from vidrec_ros.geometry import invert, rigid, rotation_from_vector, sphere_points, turn_between
from vidrec_ros.objects.symmetry import Symmetry
from vidrec_ros.synthetic import Clip, Placed, arc, carton, mug, place
from vidrec_ros.synthetic.solids import TILE
from vidrec_ros.teaching.meshes import views
from vidrec_ros.teaching.meshes.joining import join_to_mesh
from vidrec_ros.teaching.meshes.reading import read_mesh
from vidrec_ros.teaching.meshes.source import scan_mesh
from vidrec_ros.teaching.request import find_sources
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.shape.solid import Shape
from vidrec_ros.teaching.work import Work

SIZE = np.array([0.06, 0.1, 0.15])
RED = (200, 30, 20)
Y_UP = rigid(rotation_from_vector([-math.pi / 2, 0, 0]))


@pytest.fixture(scope="module", autouse=True)
def few_views():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(views, "VIEWS", 100)
        yield


def box():
    return trimesh.creation.box(SIZE, trimesh.transformations.translation_matrix((1, 2, 3)))


def painted():
    mesh = box()
    mesh.visual.vertex_colors = RED
    return mesh


def textured():
    """Only the picture's upper left is used."""
    picture = np.zeros((8, 8, 3), np.uint8)
    picture[:4, :4] = RED
    mesh = box()
    mesh.visual = trimesh.visual.TextureVisuals(np.tile((0.2, 0.8), (8, 1)), image=Image.fromarray(picture))
    return mesh


def mesh_of_carton():
    [solid] = carton().solids
    mesh = trimesh.convex.convex_hull(solid.hull.corners)
    mesh.unmerge_vertices()
    maps = solid.texel_maps[(mesh.face_normals @ solid.normals.T).argmax(1)].repeat(3, 0)
    texels = np.einsum("nij,nj->ni", maps[..., :3], mesh.vertices) + maps[..., 3]
    uvs = (texels + 0.5) / (TILE, -6 * TILE) + (0, 1)
    mesh.visual = trimesh.visual.TextureVisuals(uvs, image=Image.fromarray(solid.atlas[..., ::-1]))
    return mesh


def colour_of(triangles):
    rendering = triangles.render(views.crops_around(triangles, sphere_points(5))[1], 32)
    return rendering.colours[rendering.mask].mean(0)[::-1]


@pytest.mark.parametrize(
    ("make", "name"),
    [(box, f"a.{kind}") for kind in ("ply", "obj", "STL", "glb")]
    + [(make, f"é b.{kind}") for make in (painted, textured) for kind in ("obj", "glb")]
    + [(painted, "a.ply")],
)
def test_each_format_gives_its_size_and_colours_about_its_middle(make, name, tmp_path):
    make().export(tmp_path / name)
    triangles = read_mesh(tmp_path / name, "m", pytest.fail)
    assert triangles.bounds == pytest.approx(np.array([-SIZE, SIZE]) / 2, abs=1e-6)
    assert triangles.is_bare == (make is box)
    assert make is box or colour_of(triangles) == pytest.approx(RED, abs=1)


def test_a_scene_is_read_with_each_part_in_its_place(tmp_path):
    scene = trimesh.Scene([textured()])
    scene.add_geometry(painted(), transform=trimesh.transformations.translation_matrix((0, 0, 0.15)))
    scene.export(tmp_path / "a.glb")
    triangles = read_mesh(tmp_path / "a.glb", "m", pytest.fail)
    assert np.ptp(triangles.bounds, axis=0) == pytest.approx(SIZE * (1, 1, 2), abs=1e-6)
    assert colour_of(triangles) == pytest.approx(RED, abs=1)


def test_a_texture_is_found_in_a_folder_by_a_name_from_windows_and_missed_aloud(tmp_path):
    (folder := tmp_path / "box").mkdir()
    textured().export(path := folder / "a.obj")
    [material], [picture] = folder.glob("*.mtl"), folder.glob("*.png")
    material.write_text(material.read_text().replace(picture.name, r"C:\me\Textures\My Print.PNG"), newline="\r\n")
    path.write_bytes("# Größe\r\n".encode("cp1252") + path.read_bytes().replace(b"\n", b"\r\n"))
    (folder / "textures").mkdir()
    picture = picture.rename(folder / "textures/my print.png")
    assert find_sources(tmp_path) == {"box": [path]}
    assert colour_of(read_mesh(path, "m", pytest.fail)) == pytest.approx(RED, abs=1)

    picture.unlink()
    warnings = []
    assert read_mesh(path, "m", warnings.append).is_bare
    assert "My Print.PNG, which is not beside it" in warnings[0]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.stl", box().apply_scale(1000).export(file_type="stl"), "150 m long.*mesh_unit"),
        ("a.stl", box().apply_scale(0.001).export(file_type="stl"), "0.00015 m long.*mesh_unit"),
        ("a.ply", box().export(file_type="ply", encoding="ascii")[:-25], "damaged"),
        ("a.glb", box().export(file_type="glb")[:-40], "damaged"),
        ("a.ply", trimesh.PointCloud(box().vertices).export(file_type="ply"), "no triangles"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "flat"),
        ("a.obj", b"v 0 0 nan\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "damaged"),
        ("a.stl", b"", "no triangles|damaged"),
    ],
    ids=["millimetres", "tiny", "cut text", "cut binary", "cloud", "flat", "nan", "empty"],
)
def test_a_mesh_that_cannot_teach_is_refused_with_the_cause(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(VidrecError, match=f"{name}: .*({cause})"):
        read_mesh(tmp_path / name, "m", pytest.fail)


def test_two_meshes_and_the_paper_preset_are_refused():
    with pytest.raises(VidrecError, match=r"two meshes, a\.stl and b\.ply"):
        teach({"box": ["a.stl", "orbit", "b.ply"]})
    with pytest.raises(VidrecError, match="not from a mesh"):
        teach({"box": ["a.stl"]}, PRESETS["paper"])


def test_the_rendering_has_the_depth_of_the_generated_scene(tmp_path):
    mesh_of_carton().export(tmp_path / "a.glb")
    triangles = read_mesh(tmp_path / "a.glb", "m", pytest.fail)
    for crop in views.crops_around(triangles, sphere_points(6)):
        places = (np.indices((64, 64))[::-1].reshape(2, -1) + 0.5) / 32 - 1
        rays = np.vstack([places * crop.virtual.spread, np.ones(64 * 64)]).astype(np.float32)
        nearness = carton().solids[0].meet(invert(crop.crop_from_fixed), rays)[0]
        assert 1 / triangles.render(crop, 64).depth.ravel() == pytest.approx(nearness, rel=1e-4)


def test_views_are_upright_about_the_meshs_own_up(tmp_path):
    box().export(tmp_path / "a.stl")
    triangles = read_mesh(tmp_path / "a.stl", "m", pytest.fail)
    for crop in views.crops_around(triangles, sphere_points(6), np.array([0.0, 1, 0])):
        right, down, _ = crop.crop_from_fixed[:3, 1]
        assert right == pytest.approx(0, abs=1e-4)
        assert down < 0


def test_a_textured_mesh_in_millimetres_is_placed_in_its_own_frame_on_any_side(tmp_path):
    (tmp_path / "carton").mkdir()
    mesh_of_carton().apply_scale(1000).apply_translation((500, -20, 80)).export(tmp_path / "carton/cad.obj")
    (tmp_path / "carton/object.yaml").write_text("mesh_unit: mm\n")
    model, report = teach(tmp_path, jobs=2)
    save_model(model, tmp_path / "model.vidrec")
    [taught] = load_model(tmp_path / "model.vidrec").classes
    assert all(view.rendered for view in taught.views)
    assert taught.size == pytest.approx(carton().size, abs=1e-5)
    assert (taught.verdict, taught.symmetry, len(taught.resting_poses)) == ("good", Symmetry(), 6)
    assert "cad.obj: 12 triangles with colours, read in mm" in report.text
    upside_down = Placed(carton(), place(carton()).pose @ rigid(rotation_from_vector([math.pi, 0, 0])))
    for placed in (place(carton()), upside_down):
        assert_placed(pairs(watch(Recognizer(model), Clip([placed], arc((40, 44)), 3, room=8)), "carton"))
    for share in (0.15, 0.5):
        copy = Clip([place(carton().recoloured(share))], arc((40, 44)), 2, room=8)
        assert not any(found.graspable for *_, objects in watch(Recognizer(model), copy) for found in objects)


@pytest.fixture(scope="module")
def bare_carton(tmp_path_factory):
    """With y up."""
    path = tmp_path_factory.mktemp("mesh") / "a.stl"
    mesh_of_carton().apply_transform(Y_UP).export(path)
    return scan_mesh(path, "m", Work())


def recorded(name, model_path, data_folder):
    [taught] = [one for one in load_model(model_path).classes if one.name == name]
    shape = Shape(taught.mesh, taught.symmetry, np.zeros((0, 3)))
    return Scan(open_recording(data_folder / name / "orbit"), views=taught.views[::3], shape=shape)


@pytest.mark.parametrize("has_scale", [True, False])
def test_a_recording_takes_a_bare_meshs_frame_and_gives_it_the_print(has_scale, bare_carton, model_path, data_folder):
    mesh, scan = replace(bare_carton), recorded("carton", model_path, data_folder)
    symmetry, true_views = mesh.shape.symmetry, scan.views
    assert [axis.order for axis in symmetry.axes] == [2, 2, 2]
    if not has_scale:
        scan.rescale(3.0)
        scan.measured, scan.recording.why_uncalibrated = False, "a phone"
    join_to_mesh(mesh, [scan], Work())
    assert (mesh.views, mesh.shape.symmetry, scan.doubts) == ([], Symmetry(), [])
    for view, true_view in zip(scan.views, true_views, strict=True):
        truth = true_view.reframed(Y_UP).pose
        assert turn_between(symmetry.nearest(view.pose, truth), truth) < math.radians(2)
        assert math.dist(view.pose[:3, 3], truth[:3, 3]) < 0.008


def test_a_recording_of_another_object_or_size_is_refused(bare_carton, model_path, data_folder):
    larger = recorded("carton", model_path, data_folder)
    larger.rescale(1.08)
    for scan in (recorded(mug().name, model_path, data_folder), larger):
        with pytest.raises(VidrecError, match=r"orbit: does not fit a\.stl"):
            join_to_mesh(replace(bare_carton), [scan], Work())
