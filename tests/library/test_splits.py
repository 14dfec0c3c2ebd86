import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from logs import cases_of, log_of, names, sessions_lists

from nonitem_models.log import spans
from nonitem_models.splits import TEST, TRAIN, VALID, by_last, by_time, by_users, cuts_by_share


def trained(log, split):
    pairs = zip(split.train.starts, split.train.stops, strict=True)
    return [" ".join(names(log, start, stop)) for start, stop in pairs]


def test_last_holds_out_two_items_of_sessions_with_three():
    log = log_of("/p a /q b /r c /s d", "a /p b", "a b c")
    split = by_last(log)
    assert trained(log, split) == ["/p a /q b", "a /p b", "a"]
    assert cases_of(log, split.valid) == ["/p a /q b /r c", "a b"]
    assert cases_of(log, split.test) == ["/p a /q b /r c /s d", "a b c"]
    assert split.parts[:8].tolist() == [TRAIN] * 4 + [VALID] * 2 + [TEST] * 2


def test_time_gives_a_case_for_each_window_with_its_whole_history():
    log = log_of("a /p b c /q d e", "/p a", "b", times=[1, 9, 10, 11, 12, 20, 21, 25, 26, 30])
    split = by_time(log, 10, 20)
    assert trained(log, split) == ["a"]
    assert cases_of(log, split.valid) == ["a /p b c"]
    assert cases_of(log, split.test) == ["a /p b c /q d e", "/p a"]  # a lone item has no history


def test_cuts_by_share_leave_those_shares_after_them():
    assert cuts_by_share(np.arange(100)[::-1], valid=0.1, test=0.2) == (70, 80)


def test_users_are_dealt_whole_and_by_the_seed():
    log = log_of(*["a b"] * 60, users=np.arange(60) % 20)
    parts = by_users(log, 0.1, 0.2, seed=0).parts.reshape(3, 20, 2)
    assert (parts == parts[:1, :, :1]).all()
    assert np.bincount(parts[0, :, 0]).tolist() == [14, 2, 4]
    assert (by_users(log, 0.1, 0.2, seed=1).parts != parts.ravel()).any()


@given(sessions_lists, st.sampled_from(["users", "time", "last"]), st.integers(0, 99))
def test_no_target_is_trained_on_and_every_case_has_a_history(sessions, kind, seed):
    log = log_of(*sessions)
    split = {
        "users": lambda: by_users(log, 0.3, 0.3, seed),
        "time": lambda: by_time(log, *cuts_by_share(log.times, 0.3, 0.3)),
        "last": lambda: by_last(log),
    }[kind]()
    assert (split.parts[spans(split.train.starts, split.train.stops)] == TRAIN).all()
    for cases, part in ((split.valid, VALID), (split.test, TEST)):
        assert (split.parts[cases.stops] == part).all()
        assert (log.items[cases.stops] >= 0).all()
        assert (cases.starts < cases.stops).all()
        assert np.isin(cases.starts, log.offsets).all()
    assert (split.parts[spans(split.valid.starts, split.valid.stops)] != TEST).all()
