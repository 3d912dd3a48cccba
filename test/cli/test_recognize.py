import csv
import math
from dataclasses import replace

import cv2
import pytest
from bagwriting import ROS1, Messages, pixels_in, write_ros1, write_ros2

from vidrec_ros.geometry import Viewpoint, pose_from_quaternion
from vidrec_ros.metrics import pose_error
from vidrec_ros.objects.archive import load_model, save_model
from vidrec_ros.recordings import open_recording
from vidrec_ros.recordings.labels import POSE_COLUMNS


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def degrees_off(row, viewpoint):
    return math.degrees(Viewpoint.from_degrees(float(row["azimuth_deg"]), float(row["zenith_deg"])).angle_to(viewpoint))


def test_rows_hold_the_truth_and_do_not_depend_on_jobs(vidrec, model_path, carton_bag, carton_truth, tmp_path):
    for jobs in (1, 2):
        vidrec("recognize", model_path, *[f"{carton_bag}/"] * 3, "-o", tmp_path / f"{jobs}.csv", "--jobs", jobs)
    rows = rows_of(tmp_path / "1.csv")
    assert rows == rows_of(tmp_path / "2.csv") == 3 * rows[: len(rows) // 3]
    last, truth = rows[-1], carton_truth[-1]
    assert list(last.values())[:5] == [f"{carton_bag}/", "29", "1700000000.966666667", "0", "carton"]
    assert (last["graspable"], last["why_not"], last["second_class"]) == ("1", "", "")
    [carton] = (taught for taught in load_model(model_path).classes if taught.name == "carton")
    assert carton.resting_poses[int(last["resting_pose"])][2, 2] > 0.99
    assert degrees_off(last, truth.viewpoint) < 8
    values = [float(last[column]) for column in POSE_COLUMNS]
    shift, turn = pose_error(pose_from_quaternion(values[:3], values[3:]), truth.pose)
    assert shift < 0.02
    assert turn < math.radians(10)


def test_the_recording_column_is_the_path_as_given(vidrec, paper_model_path, carton_clip, tmp_path, monkeypatch):
    folder = tmp_path / 'day 1, "thé"-2'
    folder.mkdir()
    cv2.imwrite(str(folder / "0.png"), carton_clip.render(0)[0].image)
    (tmp_path / f"{folder.name}.csv").write_text("frame,x,y,width,height\n0,100,60,120,120\n")
    monkeypatch.chdir(tmp_path)
    given = [folder.name, f"./{folder.name}/", f"../{tmp_path.name}//{folder.name}", str(folder)]
    vidrec("recognize", paper_model_path, *given, "-o", "out.csv", "--boxes", "-j", 1)
    assert [row["recording"] for row in rows_of(tmp_path / "out.csv")] == given


def test_other_forms_of_a_recording_give_the_same_answer(vidrec, model_path, carton_clip, tmp_path):
    frames = [carton_clip.render(index)[0] for index in range(4)]

    def entries(encoding, make, change=lambda image: image):
        return [("/image", make.raw(pixels_in(encoding, change(f.image)), encoding, f.stamp_ns)) for f in frames]

    paths = [
        write_ros2(tmp_path / name, entries(name, Messages())) for name in ("bgr8", "bayer_grbg8", "yuyv", "mono16")
    ]
    paths.append(write_ros1(tmp_path / "old.bag", entries("rgba8", Messages(ROS1))))
    changes = {
        "4k": lambda image: cv2.resize(image, (3840, 2880))[360:-360],
        "portrait": lambda image: image[:, 70:250],
    }
    for name, change in changes.items():
        (tmp_path / name).mkdir()
        for frame in frames:
            cv2.imwrite(str(tmp_path / name / f"{frame.index}.jpg"), change(frame.image))
        paths.append(tmp_path / name)
    vidrec("recognize", model_path, *paths, "-o", tmp_path / "out.csv", "--jobs", 1)
    rows = [row for row in rows_of(tmp_path / "out.csv") if row["frame"] == "3"]
    assert [(row["recording"], row["class"], row["tx"]) for row in rows] == [
        (str(path), "carton", "") for path in paths
    ]
    clean = Viewpoint.from_degrees(float(rows[0]["azimuth_deg"]), float(rows[0]["zenith_deg"]))
    assert max(degrees_off(row, clean) for row in rows) < 5


def test_hints_a_video_and_a_name_like_a_formula(vidrec, paper_model_path, carton_bag, tmp_path):
    model = load_model(paper_model_path)
    model.classes = [replace(taught, name=f"=thé {taught.name}") for taught in model.classes]
    save_model(model, tmp_path / "model")
    options = ["--boxes", "--window", 1, "--video", tmp_path / "out.mp4"]
    vidrec("recognize", tmp_path / "model", carton_bag, "-o", tmp_path / "out.csv", *options)
    rows = rows_of(tmp_path / "out.csv")
    assert [int(row["frame"]) for row in rows] == list(range(30))
    assert all(row["class"].startswith("'=thé ") for row in rows)
    video = open_recording(tmp_path / "out.mp4")
    assert len(video.stamps) == 30
    assert cv2.inRange(next(video.frames()).image, (0, 160, 50), (120, 255, 255)).any()


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_recording_leaves_the_earlier_output(jobs, vidrec, paper_model_path, carton_bag, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    bad = write_ros2(tmp_path / "bad", [("/camera_info", Messages().info())])
    result = vidrec("recognize", paper_model_path, bad, carton_bag, "-o", tmp_path / "out.csv", "-j", jobs, fails=True)
    assert f"{bad}: has no image topic" in result.err
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_bad_arguments_are_refused_and_lose_nothing(vidrec, paper_model_path, carton_bag, tmp_path):
    bag, labels, out = tmp_path / "arc", tmp_path / "arc.csv", tmp_path / "out.csv"
    bag.symlink_to(carton_bag)
    labels.write_text("frame,x,y,width,height\n30,1,1,9,9\n")
    for arguments, cause in [
        ((paper_model_path, bag, "-o", labels), "its labels"),
        ((paper_model_path, bag, "-o", out, "--boxes"), "frame 30 is outside the recording"),
        ((paper_model_path, bag, "-o", out, "--window", 10**6), "give a value from 1 to"),
        ((paper_model_path, bag, "-o", out, "--video", tmp_path / "out.gif"), "end the name in .mp4"),
        ((paper_model_path, tmp_path / "missing", "-o", out), "no such recording"),
        ((labels, bag, "-o", out), "is not a model"),
    ]:
        assert cause in vidrec("recognize", *arguments, fails=True).err
    assert sorted(tmp_path.iterdir()) == [bag, labels]
