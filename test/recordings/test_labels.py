import cv2
import pytest
from bagwriting import picture
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Label
from vidrec_ros.geometry import Box, Viewpoint
from vidrec_ros.recordings import open_recording
from vidrec_ros.recordings.labels import label_path

HEADER = "frame,azimuth_deg,zenith_deg,x,y,width,height\n"
CLEAN = HEADER + "0,350.5,60,1,2,30.5,20\n2,10,45.25,,,,\n"
EXPECTED = {
    0: Label(Viewpoint.from_degrees(350.5, 60), Box(1, 2, 30.5, 20)),
    2: Label(Viewpoint.from_degrees(10, 45.25)),
}


@pytest.fixture
def labelled(tmp_path):
    (tmp_path / "orbit").mkdir()
    for index in range(3):
        cv2.imwrite(str(tmp_path / "orbit" / f"{index}.png"), picture())

    def recording(content):
        (tmp_path / "orbit.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_recording(tmp_path / "orbit")

    return recording


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("350.5", '"350,5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "letter case and spaces": CLEAN.upper().replace(",", " , ").replace("_DEG", " (deg)"),
    "blank rows and a title": "My mug\n\n" + CLEAN.replace("\n", "\n,,,,,,\n\n"),
    "negative azimuth": CLEAN.replace("350.5", "-9.5").replace(",10,", ",370°,"),
    "pandas": "," + CLEAN.replace("\n0,", "\n0,0.0,").replace("\n2,", "\n1,2.0,").replace(",,,,", ",NaN,NaN,NaN,NaN"),
    "a note in Windows' encoding": CLEAN.replace("height", "height,note").replace(",20", ",20,é").encode("cp1252"),
    "short, repeated and unlabelled rows": CLEAN + "2,10,45.25\n1,,\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_labels_as_spreadsheets_save_them(form, labelled):
    assert labelled(FORMS[form]).labels == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + "3,0,60", "line 2: frame 3 is outside the recording; use 0 to 2"),
        (HEADER + "-1,0,60", "frame is '-1'"),
        (HEADER + "1.5,0,60", "frame is '1.5'"),
        (HEADER + "0,front,60", "azimuth_deg is 'front'"),
        (HEADER + "0,inf,60", "azimuth_deg is 'inf'"),
        (HEADER + "0,10,-20", "zenith_deg is -20"),
        (HEADER + "0,10", "zenith_deg is missing"),
        (HEADER + "0,,,5,5,0,9", "no area"),
        (HEADER + '0,,,"1,024",5,9,9', "thousands or decimals"),
        (HEADER + "0,10,5,60,1,2,30,20", "more cells than columns"),
        (HEADER + "0,10,60\n0,20,60", "line 3: frame 0 has two different labels"),
        ("frame,azimuth,zenith\n0,1,1", "no unit"),
        ("frame,x,x\n0,1,1", "two columns named x"),
        ("0,10,60", "no `frame` column"),
        (CLEAN.encode("utf-16"), "save it as CSV UTF-8"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_line_and_the_cause(content, cause, labelled):
    with pytest.raises(VidrecError, match=f"orbit.csv.*{cause}"):
        _ = labelled(content).labels


def test_hints_may_be_several_in_a_frame_but_not_absent(labelled):
    assert labelled(CLEAN + "0,,,5,6,7,8").hints() == {0: [Box(1, 2, 30.5, 20), Box(5, 6, 7, 8)]}
    with pytest.raises(VidrecError, match="has no boxes"):
        labelled(HEADER + "0,10,60").hints()


@pytest.mark.parametrize(
    ("recording", "labels"),
    [("a.mp4", "a.csv"), ("a.mcap.zstd", "a.csv"), ("a.mp4", "a.mp4.csv"), ("a", "a.CSV"), ("take.1/", "take.1.csv")],
)
def test_labels_lie_beside_the_path_as_given(recording, labels, tmp_path):
    target = tmp_path / "elsewhere"
    target.mkdir() if recording.endswith("/") else target.touch()
    (tmp_path / recording).symlink_to(target)
    for name in ("elsewhere.csv", "take.csv", labels):
        (tmp_path / name).touch()
    assert label_path(tmp_path / recording).samefile(tmp_path / labels)


@settings(derandomize=True, max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text('012,;."-e\n\0 ', max_size=30))
def test_any_text_gives_labels_or_our_error(labelled, text):
    try:
        assert set(labelled(HEADER + text).labels) <= {0, 1, 2}
    except VidrecError as error:
        assert "orbit.csv" in str(error)
