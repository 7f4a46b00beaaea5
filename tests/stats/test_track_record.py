from qa.stats.calibration import like_this

OUTCOMES = [(0.92, True)] * 46 + [(0.92, False)] * 4 + [(0.96, True)] * 10 + [(0.5, False)] * 3


def test_the_nearest_answers_are_used_if_there_are_enough():
    assert like_this(0.92, OUTCOMES) == (46, 50)


def test_the_window_widens_for_want_of_answers():
    assert like_this(0.96, OUTCOMES) == (56, 60)


def test_unlike_answers_are_never_counted():
    assert like_this(0.55, OUTCOMES) == (0, 3)
    assert like_this(0.2, OUTCOMES) == like_this(0.2, []) == (0, 0)
