"""The order in which waiting ConfigMaps are handed out."""

from helm_inlay.follow.fair_queue import FairQueue


def test_namespaces_take_turns_and_each_key_waits_once():
    queue = FairQueue(10)
    for key in ("a1", "a2", "a1", "a3", "b1"):
        queue.put(tuple(key))
    assert ["".join(queue.take()) for _ in range(4)] == ["a1", "b1", "a2", "a3"]


def test_a_namespace_gets_no_more_than_its_share():
    queue = FairQueue(1)
    queue.put(("a", "1"))
    queue.put(("a", "2"))
    queue.put(("b", "1"), 0.01)
    assert [queue.take(), queue.take()] == [("a", "1"), ("b", "1")]
    queue.done(("a", "1"))
    assert queue.take() == ("a", "2")


def test_a_change_overtakes_a_retry():
    queue = FairQueue(1)
    queue.put(("a", "1"), 3600)
    queue.put(("a", "1"))
    assert queue.take() == ("a", "1")
