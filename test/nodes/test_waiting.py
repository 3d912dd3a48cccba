import random

from vidrec_ros.nodes.waiting import BACKLOG, CAPACITY, Waiting, WaitingRoom


def room_with(stamps, needs_tracks=False):
    room = WaitingRoom(needs_tracks)
    for stamp in stamps:
        room.add_image(Waiting(stamp, None, 0))
    return room


def emptied(room, ready=lambda _: True):
    return [waiting.stamp_ns for waiting in iter(lambda: room.pop(ready), None)]


def test_a_small_backlog_is_worked_off_in_order():
    assert emptied(room_with(range(BACKLOG))) == list(range(BACKLOG))


def test_a_large_backlog_gives_way_to_the_newest_frame():
    room = room_with(range(10))
    assert emptied(room) == [9]
    assert room.count_dropped() == 9


def test_frames_that_wait_for_tf_hold_up_no_earlier_ones():
    room = room_with(range(5))
    assert emptied(room, lambda waiting: waiting.stamp_ns < 2) == [0, 1]
    assert emptied(room) == [2, 3, 4]


def test_images_from_before_a_jump_back_are_dropped():
    assert emptied(room_with([7, 8, 1])) == [1]


def test_tracks_meet_their_image_in_whichever_order_they_come():
    chance, room = random.Random(0), WaitingRoom(needs_tracks=True)
    for stamp in range(200):
        arrivals = chance.sample(["image", "tracks"], chance.choice([1, 2, 2]))
        for arrival in arrivals:
            room.add_tracks(stamp, -stamp) if arrival == "tracks" else room.add_image(Waiting(stamp, None, 0))
        waiting = room.pop()
        assert (waiting and (waiting.stamp_ns, waiting.tracks)) == ((stamp, -stamp) if len(arrivals) == 2 else None)


def test_tracks_of_another_camera_are_noticed():
    room = room_with(range(CAPACITY), needs_tracks=True)
    for stamp in range(CAPACITY):
        assert not room.unmatched
        room.add_tracks(1000 + stamp, "tracks")
    assert room.unmatched
