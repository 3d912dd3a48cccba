"""One object, recorded on several resting sides."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scenes import assert_placed, pairs, watch
from scipy.spatial.transform import Rotation
from teaching.true_masks import SPIRAL, orbit_and_masks
from things import brick, painted, polygon, resized

from vidrec_ros import Recognizer, VidrecError, load_model, save_model, teach
from vidrec_ros.geometry import UP, invert, rigid, sphere_points, transform, turn_between, unit
from vidrec_ros.synthetic import Clip, arc, carton, lay, mug, orbit, write_bag
from vidrec_ros.synthetic.shapes import SQUARE, Z
from vidrec_ros.synthetic.solids import Shape, prism
from vidrec_ros.teaching.appearance.posed_views import posed_views
from vidrec_ros.teaching.fusing import class_shape
from vidrec_ros.teaching.meshes.source import MeshFile
from vidrec_ros.teaching.object_file import ObjectFile
from vidrec_ros.teaching.poses.alignment import align
from vidrec_ros.teaching.poses.doubt import PoseDoubt
from vidrec_ros.teaching.poses.tangents import Cones, tangent_gaps, usable_pairs
from vidrec_ros.teaching.scan import TOO_LOW, Scan
from vidrec_ros.teaching.shape.solid import shape_of
from vidrec_ros.teaching.verdict import MayLackPart
from vidrec_ros.teaching.work import Work

SIDEWAYS = np.array([0.0, 1, 0])


def scan_of(placed, name):
    circled, masks = orbit_and_masks(Clip([placed], SPIRAL, 20, size=(320, 240)))
    hull, shape = shape_of(masks)
    views = posed_views(circled.keyframes, hull, masks, Work())
    scan = Scan(MeshFile(Path("thing", name)), views=views, shape=shape, masks=masks)
    scan.reframe(rigid(np.eye(3), -hull.bounds.mean(0)))
    return scan


@pytest.fixture(scope="module")
def standing_carton():
    return scan_of(lay(carton(), UP), "first")


@pytest.mark.parametrize("seed", range(5))
def test_tangents_meet_for_any_shape_but_not_once_it_is_moved(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-0.05, 0.05, (30, 3))
    first, second = (Cones(eyes, points - eyes[:, None]) for eyes in 0.4 * unit(rng.normal(0, 1, (2, 12, 3))))
    usable = usable_pairs(first, second, np.linalg.norm(points, axis=1).max())
    assert usable.mean() > 0.8
    assert np.abs(tangent_gaps(first, second)[usable]).max() < 1e-9
    shifted = second.moved(rigid(np.eye(3), 0.01 * unit(rng.normal(0, 1, 3))))
    assert np.abs(tangent_gaps(first, shifted)[usable]).mean() == pytest.approx(0.005, abs=0.002)
    turned = second.moved(rigid(Rotation.random(random_state=seed).as_matrix()))
    assert np.abs(tangent_gaps(first, turned)).mean() > 0.002


@pytest.mark.parametrize(("up", "scale"), [(-UP, 1.0), (SIDEWAYS, 1.4)], ids=["upside down", "lying, by a phone"])
def test_another_side_is_registered_and_fused(standing_carton, up, scale):
    placed = lay(carton(), up, heading_deg=115)
    first, second = replace(standing_carton), scan_of(placed, "second")
    second.doubts = [MayLackPart("it ends early"), PoseDoubt("TF drifts")]
    if scale != 1:  # its height was taken to be that of the standing object
        second.rescale(scale)
        second.has_guessed_scale, second.doubts = True, [*second.doubts, TOO_LOW]
    assert align([first, second], ObjectFile(), None, Work()) == 1
    assert turn_between(second.object_from_fixed, invert(placed.pose)) < math.radians(1.5)
    assert transform(second.object_from_fixed, placed.pose[:3, 3]) == pytest.approx(np.zeros(3), abs=0.004)
    assert second.doubts == ["TF drifts"]
    mesh = class_shape([first, second], 1).mesh
    assert mesh.size == pytest.approx(carton().size, abs=0.004)
    underside = mesh.colours[mesh.vertices[:, 2] < mesh.bounds[0, 2] + 0.002]
    assert np.mean((underside != 128).any(1)) > 0.6


@pytest.mark.parametrize(
    ("other", "cause"),
    [(carton().recoloured(0.3), "colours"), (resized(carton(), 1.12), "shape or size")],
    ids=["recoloured", "larger"],
)
def test_another_object_is_refused_with_the_way_to_a_category(standing_carton, other, cause):
    scans = [replace(standing_carton), scan_of(lay(other, -UP), "second")]
    message = f"second: cannot be aligned to first: they differ in {cause}.*`category: true` into thing/object.yaml"
    with pytest.raises(VidrecError, match=message):
        align(scans, ObjectFile(), None, Work())


def test_a_shape_that_fits_in_several_ways_is_refused_unless_they_are_its_symmetry():
    """Neither side shows the other's mark, so nothing tells how the two marks lie to each other."""
    body = painted(prism(polygon(32, 0.045), Z, 0, 0.06, 0.75), (40, 40, 200))
    ends = [prism(np.add(polygon(8, 0.012), (0.018, 0)), Z, z - 0.0003, z + 0.0003) for z in (0, 0.06)]
    marks = [painted(end, colour) for end, colour in zip(ends, [(240, 240, 240), (200, 60, 20)], strict=True)]
    puck = Shape.centred("puck", body, *marks)
    scans = [scan_of(lay(puck, UP), "first"), scan_of(lay(puck, -UP), "second")]
    with pytest.raises(VidrecError, match="fit each other in several ways"):
        align(scans, ObjectFile(), None, Work())
    assert align(scans, ObjectFile(symmetry=0), None, Work()) == 1
    assert scans[1].up == pytest.approx(-UP, abs=0.03)


def test_a_flat_object_recorded_twice_on_one_side_is_not_taken_to_be_turned_over():
    cover = painted(prism(polygon(3, 0.03), Z, 0.0199, 0.0203), (240, 240, 240))
    book = Shape.centred("book", painted(prism(SQUARE * (0.07, 0.05), Z, 0, 0.02), (40, 40, 200)), cover)
    scans = [scan_of(lay(book, UP), "first"), scan_of(placed := lay(book, UP, heading_deg=70), "second")]
    assert align(scans, ObjectFile(), None, Work()) == 1
    assert turn_between(scans[1].object_from_fixed, invert(placed.pose)) < math.radians(3)


def test_a_plain_brick_joins_and_keeps_its_symmetry():
    scans = [scan_of(lay(brick(), UP), "first"), scan_of(lay(brick(), SIDEWAYS, heading_deg=40), "second")]
    assert align(scans, ObjectFile(), None, Work()) == 1
    assert abs(scans[1].up @ SIDEWAYS) > 0.999
    symmetry = class_shape(scans, 1).symmetry
    assert [axis.order for axis in symmetry.axes] == [2, 2, 2]
    assert all(symmetry.nearest_direction(-side, side) @ side > 0.99 for side in np.eye(3))
    assert min(symmetry.nearest_direction(UP, side) @ side for side in sphere_points(20)) < 0.2


def test_a_mug_taught_standing_and_upside_down_is_placed_on_any_side(tmp_path):
    for room, (up, heading) in enumerate([(UP, 0), (-UP, 140)]):
        clip = Clip([lay(mug(), up, heading_deg=heading)], orbit(3, (78, 25)), 54, 6, room=room)
        write_bag(clip, tmp_path / "mug" / str(room))
    model, report = teach(tmp_path, jobs=2)
    save_model(model, tmp_path / "model")
    [taught] = (model := load_model(tmp_path / "model")).classes
    assert (taught.instances, taught.verdict) == (1, "good")
    assert "taught on 2 resting sides" in report.text
    assert taught.size == pytest.approx(mug().size, abs=0.004)
    recognizer = Recognizer(model)
    for up, is_at_rest in [(UP, True), (-UP, True), (np.array([-1, 0, 0.6]), False), (SIDEWAYS, None)]:
        scene = Clip([lay(mug(), up, heading_deg=340)], arc((60, 66), 50), 5, room=8)
        matched = pairs(watch(recognizer, scene), "mug", start=3)
        number = matched[-1][1].resting_pose
        if is_at_rest is False:
            assert number is None
            continue
        assert_placed(matched, 6, 15)
        if is_at_rest:
            assert taught.resting_poses[number][2, :3] == pytest.approx(up, abs=0.03)
    assert [found.resting_pose for found in watch(recognizer, scene, fixed_from_camera=None)[-1][2]] == [None]
