from fcuda_py.analyses.scalars.reachability import reachable


def test_edges_are_followed_forwards_and_through_cycles():
    assert reachable("a", {"a": "b", "b": "ac", "d": "a"}) == set("abc")
