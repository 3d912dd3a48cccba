from scenes import assert_placed, pairs, watch

from vidrec_ros import GraspPlanner, Recognizer
from vidrec_ros.synthetic import Clip, arc, place


def test_the_next_view_of_a_mug_whose_handle_is_hidden_settles_its_pose(plain_mug_model, plain_mug):
    recognizer, mug = Recognizer(plain_mug_model), [place(plain_mug)]
    frame, _, [found] = watch(recognizer, Clip(mug, arc(180, 72), 3, room=35))[-1]
    assert not found.graspable
    assert len(found.rivals) == len(found.alternatives) > 0

    view = frame.fixed_from_camera @ GraspPlanner(plain_mug_model).next_views(found, frame)[0]
    seen = watch(recognizer, Clip(mug, lambda _: view, 5, room=35))
    assert_placed(pairs(seen, "mug", start=4), 10, 15)
    assert seen[-1][2][0].graspable
