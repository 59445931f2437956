import pytest

from filterd.net.pace import Pace

MB = 1 << 20


def lasts(arrivals, already=0):
    """The seconds until a peer is cut off, with the default limits, or None if it never is."""
    pace, clock = Pace(300, 3600, already), 0
    for waited, size in arrivals:
        if waited > pace.patience:
            return clock + pace.patience
        clock += waited
        pace.note(waited, size)
    return None


@pytest.mark.parametrize(("gap", "size"), [(1, 18_000), (10, 80), (290, MB), (0.5, 1)])
def test_a_steady_sender_has_the_whole_hour_and_no_more(gap, size):
    assert lasts([(gap, size)] * int(3590 / gap)) is None
    assert lasts([(gap, size)] * int(4000 / gap)) == pytest.approx(3600)


def test_a_link_may_pause_and_slow_down():
    assert lasts([(1, MB)] * 30 + [(280, 1500)] + [(1, 30_000)] * 1000) is None


@pytest.mark.parametrize(("gap", "size"), [(200, 1), (1, 1000)])
def test_dripping_after_a_burst_counts_as_silence(gap, size):
    assert lasts([(0.01, MB)] * 50 + [(gap, size)] * 4000) < 330
    assert lasts([(gap, size)] * 4000, already=50 * MB) < 330
