"""Instances, reachable grasps, meshes and next views, from a recognizer that looks at a carton and a mug."""

import numpy as np
import pytest
from geometry_msgs.msg import Vector3
from nodes.carton_and_mug import CARTON, MUG, assert_near, both_graspable, locate
from vidrec_ros.action import Locate
from visualization_msgs.msg import Marker, MarkerArray

from vidrec_ros.geometry import invert
from vidrec_ros.nodes.messages import pose_from, pose_message


@pytest.fixture
def gripper(shared_rig, camera):
    """Its tool frame is that of FROM_ABOVE, 4 cm behind the fingertips."""
    assert shared_rig.set("recognizer", gripper_opening_mm=110, fingertip_offset_mm=40).successful
    camera.until(both_graspable)
    yield
    assert shared_rig.set("recognizer", gripper_opening_mm=0).successful


def locate_both(rig, camera, **goal):
    def both():
        result = locate(rig, camera.step, class_name="", all_instances=True, watch=0.2, **goal)
        return len(result.instances) == 2 and result

    return rig.until(both)


def test_locate_gives_every_instance_with_its_free_grasps_and_meshes(shared_rig, camera, gripper):
    result = locate_both(shared_rig, camera, with_meshes=True)
    assert result.object == result.instances[0].object
    assert 1 >= result.instances[0].freedom >= result.instances[1].freedom > 0
    truths = {"carton": CARTON, "mug": MUG}
    for instance in result.instances:
        best, truth = next(it for it in instance.grasps if not it.name), truths[instance.object.class_name]
        assert best.checked
        assert best.approach.z < -0.9
        assert best.pregrasp.position.z - best.pose.position.z == pytest.approx(-0.1 * best.approach.z)
        assert best.width == pytest.approx(min(truth.shape.size), abs=0.01)
        assert best.width < best.opening <= 0.11
        fingertips = (invert(truth.pose) @ pose_from(best.pose) @ (0, 0, 0.04, 1))[:3]
        assert (np.abs(fingertips) < truth.shape.size / 2).all()
    assert {it.class_name for it in result.meshes} == set(truths)
    for it in result.meshes:
        vertices = np.array([(point.x, point.y, point.z) for point in it.mesh.vertices])
        assert np.ptp(vertices, axis=0) == pytest.approx(truths[it.class_name].shape.size, abs=0.015)
        assert np.max([triangle.vertex_indices for triangle in it.mesh.triangles]) == len(vertices) - 1
        assert_near(pose_from(it.pose), truths[it.class_name].pose)


def test_named_grasps_come_first_and_go_once_the_gripper_would_hit_something(shared_rig, camera, gripper):
    def names():
        result = locate_both(shared_rig, camera)
        [instance] = [it for it in result.instances if it.object.class_name == "carton"]
        return [it.name for it in instance.object.grasps], [it.name for it in instance.grasps[:2]]

    assert names() == (["top"], ["top", ""])
    assert shared_rig.set("recognizer", fingertip_offset_mm=200).successful  # beneath the table
    assert names() == ([], ["", ""])
    assert not any(found.grasps for found in camera.until(both_graspable).objects if found.class_name == "carton")


def test_locate_keeps_to_a_region_and_without_a_gripper_proposes_nothing(shared_rig, camera):
    for placed in (MUG, CARTON):
        region = {"region_centre": pose_message(placed.pose), "region_size": Vector3(x=0.1, y=0.1, z=0.1)}
        [instance] = locate(shared_rig, camera.step, class_name="", **region).instances
        assert instance.object.class_name == placed.shape.name
        assert not instance.grasps
        assert "gripper_opening_mm" in instance.why_no_grasp


def test_locate_says_where_to_look_at_an_object_that_is_too_uncertain(shared_rig, camera):
    assert shared_rig.set("recognizer", grasp_tolerance_mm=1).successful

    def uncertain():
        result = locate(shared_rig, camera.step, all_instances=True, watch=0.2)
        return result.reason == Locate.Result.UNCERTAIN and result

    result = shared_rig.until(uncertain)
    assert shared_rig.set("recognizer", grasp_tolerance_mm=20).successful
    assert (result.header.frame_id, result.camera_frame) == ("base_link", camera.frame_id)
    assert [found.class_name for found in result.withheld] == ["carton"]
    assert len(result.next_views) > 1
    for view in map(pose_from, result.next_views):
        assert (invert(view) @ CARTON.pose)[:2, 3] == pytest.approx((0, 0), abs=0.02)
        assert view[2, 3] > CARTON.pose[2, 3] + 0.1


def test_rviz_gets_meshes_and_grasps(shared_rig, camera, gripper):
    heard = []
    subscription = shared_rig.node.create_subscription(MarkerArray, "grasp_markers", heard.append, 10)

    def of_both():
        drawn = ([marker for marker in message.markers if marker.action == Marker.ADD] for message in heard)
        return next((markers for markers in drawn if len(markers) == 6), None)

    markers = shared_rig.until(of_both, camera.step)
    shared_rig.node.destroy_subscription(subscription)
    assert {(it.ns, it.type, it.header.frame_id) for it in markers} == {
        ("meshes", Marker.TRIANGLE_LIST, "base_link"),
        ("best_grasp", Marker.LINE_LIST, "base_link"),
        ("grasps", Marker.LINE_LIST, "base_link"),
    }
    meshes = sorted((it for it in markers if it.ns == "meshes"), key=lambda it: it.pose.position.y)
    for marker, placed in zip(meshes, (CARTON, MUG), strict=True):
        assert_near(pose_from(marker.pose), placed.pose)
        assert len(marker.points) > 1000
        assert len(marker.points) % 3 == 0
