"""One tracker and one recognizer live through all of this, in this order or any other."""

import shutil
import signal
from array import array
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nodes.camera import Camera, blacken
from rcl_interfaces.srv import DescribeParameters, GetParameters
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from vidrec_ros.msg import FeatureTracks
from vidrec_ros.srv import LoadModel
from vision_msgs.msg import Detection2D, Detection2DArray

from vidrec_ros.nodes.health import WARN
from vidrec_ros.nodes.messages import header_at
from vidrec_ros.objects.archive import load_model, save_model
from vidrec_ros.tf.buffer import stamp_of


@pytest.fixture(scope="module")
def live(shared_rig, model_path, carton_clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    model = shutil.copy(model_path, folder / "first.vidrec")
    return SimpleNamespace(
        folder=folder,
        tracker=shared_rig.start("tracker"),
        recognizer=shared_rig.start("recognizer", model=model),
        camera=Camera(shared_rig, carton_clip),
        tracks=shared_rig.listen(FeatureTracks, "feature_tracks"),
    )


@pytest.fixture
def camera(live):
    """A working camera, whose carton is recognised before the test and again after it."""
    if not live.camera.images or "other" in live.camera.images.topic_name:
        live.camera.plug_in()
    live.camera.until(places_carton)
    yield live.camera
    live.camera.with_tf = live.camera.with_info = True
    live.camera.until(places_carton)


def sees_carton(answer):
    return [found.class_name for found in answer.objects] == ["carton"]


def places_carton(answer):
    return sees_carton(answer) and answer.objects[0].graspable


def count(status, name):
    return next((int(value.value) for value in status.values if value.key == name), 0)


def test_a_late_camera_is_explained_and_then_heard(shared_rig, live):
    live.camera.plug_in(topic="other/image_raw")
    for node in ("tracker", "recognizer"):
        status = shared_rig.says(node, f"topics of that type: {shared_rig.namespace}/other/image_raw")
        assert f"no publisher on {shared_rig.namespace}/image or" in status.message
        assert status.level == WARN
    assert "no publisher on" in live.recognizer.log
    assert live.camera.plug_in().until(sees_carton)


def test_a_camera_that_stops_is_explained(shared_rig, camera):
    assert shared_rig.says("recognizer", "has a publisher, but nothing arrives")


@pytest.mark.parametrize("form", [{"reliable": False}, {"compressed": True}, {}], ids=["best effort", "jpeg", "raw"])
def test_a_camera_comes_back_in_another_form(camera, form):
    assert camera.plug_in(**form).until(sees_carton)


def test_incompatible_qos_is_explained(shared_rig, camera):
    assert shared_rig.set("tracker", reliability="reliable").successful
    camera.plug_in(reliable=False)
    assert "best effort" in shared_rig.says("tracker", "incompatible QoS", camera.send).message
    assert "own_tracker" in shared_rig.says("recognizer", "no tracks", camera.send).message
    assert shared_rig.set("tracker", reliability="auto").successful
    camera.plug_in()


def test_the_resolution_changes(camera, carton_clip):
    camera.film(replace(carton_clip, size=(480, 360), frames=10))
    answer = camera.until(sees_carton)
    box, truth = answer.objects[0].box, camera.sent[stamp_of(answer)][1][0].box
    assert truth.iou(type(truth)(box.x, box.y, box.width, box.height)) > 0.5
    camera.film(carton_clip)


def test_the_carton_is_followed_when_two_frames_in_three_are_lost(camera):
    def lose_two(image):
        next(camera.shots), next(camera.shots)

    track_id = camera.until(places_carton).objects[0].track_id
    assert {camera.until(places_carton, lose_two).objects[0].track_id for _ in range(10)} == {track_id}


def test_black_frames_get_empty_answers(camera):
    assert camera.until(lambda answer: not answer.objects, blacken)


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [("data", array("B", b"short"), "5 bytes"), ("encoding", "nonsense", "nonsense"), ("width", 2**31, "megapixels")],
)
def test_malformed_frames_are_refused_with_the_reason(shared_rig, camera, field, value, words):
    status = shared_rig.says("tracker", words, lambda: camera.send(lambda image: setattr(image, field, value)))
    assert count(status, "frames refused") > 0


def test_a_repeated_frame_is_answered_once(shared_rig, camera):
    header = camera.until().header
    header.stamp = header_at(camera.last_ns, "").stamp
    shared_rig.says("recognizer", "repeat their stamp", lambda: camera.send(lambda it: setattr(it, "header", header)))
    stamps = [stamp_of(answer) for answer in camera.answers]
    assert stamps == sorted(set(stamps))


@contextmanager
def frozen(process):
    process.popen.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.popen.send_signal(signal.SIGCONT)


def test_under_overload_the_newest_frame_wins(shared_rig, live, camera):
    def the_last_overtakes():
        stamps = []
        with frozen(live.recognizer):
            for _ in range(8):
                stamps.append(camera.send())
                # A frozen reader can hold up the camera's shared memory, so this may not come.
                shared_rig.within(0.1, lambda: stamp_of(live.tracks[-1]) == stamps[-1])
        return shared_rig.within(4, lambda: camera.answer_to(stamps[-1])) and not all(map(camera.answer_to, stamps))

    shared_rig.until(the_last_overtakes)
    assert count(shared_rig.says("recognizer", "frames dropped", the_last_overtakes), "frames dropped") > 0


def test_frames_that_the_middleware_loses_are_counted(shared_rig, live, camera):
    def overflow_the_segment():
        with frozen(live.tracker):
            for _ in range(20):
                camera.send()
        shared_rig.within(0.5, lambda: False)

    camera.plug_in(reliable=False).until()
    assert count(shared_rig.says("tracker", "frames lost on their way", overflow_the_segment), "frames lost") > 0
    camera.plug_in()


@pytest.mark.parametrize("jump_s", [-1, -100, 100])
def test_a_jump_in_time_starts_trajectories_and_tf_anew(shared_rig, live, camera, jump_s):
    shared_rig.until(lambda: max(live.tracks[-1].ages) > 2, camera.step)
    shared_rig.until(lambda: stamp_of(live.tracks[-1]) == camera.last_ns, camera.step)
    before = live.tracks[-1]
    camera.offset_ns += stamp_of(before) + jump_s * 10**9 - camera.now_ns()
    live.tracks.clear()
    shared_rig.until(lambda: live.tracks, camera.step)
    assert max(live.tracks[0].ages) == 0
    assert jump_s > 0 or "stamps went back" in live.tracker.log
    assert shared_rig.set("recognizer", target_frame="base_link").successful
    assert camera.until(places_carton).header.frame_id == "base_link"
    assert shared_rig.set("recognizer", target_frame="").successful


def test_missing_calibration_is_explained(shared_rig, camera):
    camera.with_info = False

    def uncalibrated():
        camera.info.publish(camera.info.msg_type())
        camera.step()

    assert "K is zero" in shared_rig.says("recognizer", "no calibration", uncalibrated).message
    assert not camera.until(sees_carton).objects[0].has_pose


def test_a_missing_tf_link_is_named(shared_rig, camera):
    camera.with_tf = False
    assert shared_rig.says("recognizer", "TF from 'base_link' to 'tool0' ends", camera.step)
    assert camera.until(sees_carton)
    assert shared_rig.set("recognizer", target_frame="map").successful
    assert shared_rig.says("recognizer", "TF has no link from 'map'", camera.step)
    assert shared_rig.set("recognizer", target_frame="").successful


@pytest.mark.parametrize("name", ["tracker", "recognizer"])
def test_a_node_is_killed_and_restarted(shared_rig, live, camera, name):
    run_id, process = live.tracks[-1].run_id, getattr(live, name)
    process.stop(signal.SIGKILL)
    setattr(live, name, shared_rig.run(process.command))
    camera.until(sees_carton)
    assert (live.tracks[-1].run_id != run_id) == (name == "tracker")


def test_a_model_is_swapped_while_frames_flow(shared_rig, live, camera):
    model = load_model(live.folder / "first.vidrec")
    save_model(replace(model, classes=[replace(it, name=f"{it.name} née") for it in model.classes]), live.folder / "b")
    response = shared_rig.call(LoadModel, "load_model", camera.send, path="b")
    assert response.success
    assert "carton née" in response.classes
    assert camera.until().objects[0].class_name == "carton née"
    assert shared_rig.call(GetParameters, "recognizer/get_parameters", names=["model"]).values[0].string_value == "b"
    assert shared_rig.set("recognizer", model="first.vidrec").successful


def test_bad_models_are_refused_and_the_old_one_serves(shared_rig, live, camera):
    (live.folder / "cut.vidrec").write_bytes((live.folder / "first.vidrec").read_bytes()[:9999])
    save_model(replace(load_model(live.folder / "first.vidrec"), shared={}), live.folder / "hollow.vidrec")
    for path in ("cut.vidrec", "hollow.vidrec", "absent.vidrec", "", "x" * 5000):
        response = shared_rig.call(LoadModel, "load_model", camera.send, path=path)
        assert not response.success
        assert path in response.message
        assert "carton" in response.classes


def test_no_model_is_read_from_outside_the_folder(shared_rig, live, camera, paper_model_path):
    (live.folder / "link.vidrec").symlink_to(paper_model_path)
    (live.folder / "door").symlink_to(paper_model_path.parent)
    climb = f"../{paper_model_path.parent.name}/{paper_model_path.name}"
    for path in (str(paper_model_path), climb, "link.vidrec", f"door/{paper_model_path.name}"):
        assert "leads outside model_folder" in shared_rig.call(LoadModel, "load_model", path=path).message
        assert "leads outside model_folder" in shared_rig.set("recognizer", model=path).reason
    assert not shared_rig.set("recognizer", model_folder=str(paper_model_path.parent)).successful


@pytest.mark.parametrize(
    "bad", [{"window": 0}, {"window": "ten"}, {"transport": "pigeon"}, {"support_plane": [1.0]}, {"tf_timeout": "x"}]
)
def test_bad_parameter_values_are_refused(shared_rig, live, bad):
    result = shared_rig.set("recognizer", **bad)
    assert not result.successful
    assert next(iter(bad)) in result.reason


def test_parameters_are_described_and_change_at_run_time(shared_rig, live, camera):
    (window,) = shared_rig.call(DescribeParameters, "recognizer/describe_parameters", names=["window"]).descriptors
    assert "window" in window.description
    assert window.integer_range[0].from_value == 1
    assert shared_rig.set("recognizer", window=5, support_plane=[0, 0, 1, 0]).successful
    assert len(live.tracks[-1].ids) > 50
    assert shared_rig.set("tracker", max_points=50, track_descriptor="gradients").successful
    tracks = shared_rig.until(lambda: live.tracks[-1].descriptor_name and live.tracks[-1], camera.step)
    assert 0 < len(tracks.ids) <= 50
    assert len(tracks.descriptors) == len(tracks.ids) * tracks.descriptor_size > 0
    assert shared_rig.set("tracker", max_points=300, track_descriptor="none").successful
    assert shared_rig.set("recognizer", window=10, support_plane=[]).successful


def test_the_lifecycle_stops_and_restarts_a_node(shared_rig, camera):
    def change(transition):
        return shared_rig.call(ChangeState, "recognizer/change_state", transition=Transition(id=transition)).success

    assert shared_rig.call(GetState, "recognizer/get_state").current_state.label == "active"
    assert change(Transition.TRANSITION_DEACTIVATE)
    shared_rig.says("recognizer", "not active")
    assert camera.step() is None
    assert change(Transition.TRANSITION_CLEANUP)
    assert change(Transition.TRANSITION_CONFIGURE)
    assert change(Transition.TRANSITION_ACTIVATE)
    # Not allowed from here. Some distributions send no reply, but the node must live on.
    client = shared_rig.client(ChangeState, "recognizer/change_state")
    client.call_async(ChangeState.Request(transition=Transition(id=Transition.TRANSITION_CONFIGURE)))
    assert camera.until(sees_carton)
    assert shared_rig.call(GetState, "recognizer/get_state").current_state.label == "active"


def test_the_recognizer_can_track_by_itself(shared_rig, camera):
    assert shared_rig.set("tracker", transport="compressed").successful  # so that it hears nothing
    camera.plug_in()
    assert shared_rig.set("recognizer", own_tracker=True).successful
    assert camera.until(sees_carton)
    assert shared_rig.set("recognizer", own_tracker=False).successful
    assert shared_rig.set("tracker", transport="auto").successful


def test_reset_forgets_the_objects(shared_rig, camera):
    before = camera.until(sees_carton).objects[0].track_id
    assert shared_rig.call(Trigger, "reset", camera.send).success
    assert camera.until(sees_carton).objects[0].track_id != before


def test_the_debug_image_comes_to_a_subscriber(shared_rig, camera):
    images = shared_rig.listen(Image, "debug_image")
    image = shared_rig.until(lambda: images, camera.step)[0]
    frame = camera.sent[stamp_of(image)][0]
    assert (image.height, image.width, image.encoding) == (*frame.image.shape[:2], "bgr8")
    assert image.data.tobytes() != frame.image.tobytes()


def test_a_late_box_gets_its_best_class_flagged(shared_rig, camera):
    publisher, hint = shared_rig.node.create_publisher(Detection2DArray, "boxes", 5), Detection2D()
    hint.bbox.center.position.x = hint.bbox.center.position.y = 40.0
    hint.bbox.size_x = hint.bbox.size_y = 60.0

    def hint_at_the_bare_corner(image):
        publisher.publish(Detection2DArray(header=header_at(stamp_of(image) - 10**8, ""), detections=[hint]))

    answer = camera.until(lambda it: any(found.box.x < 30 for found in it.objects), hint_at_the_bare_corner)
    assert not any(found.accepted or found.graspable for found in answer.objects if found.box.x < 30)
