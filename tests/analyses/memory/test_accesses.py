"""The loads and stores of a region, and when they run."""


def test_an_access_knows_its_guards_and_loops(accesses_to):
    body = "for (int k = 0; k < 4; k++) if (i < n && t > 0) y[4 * i + k] += x[i + k];"
    (load, store), _ = accesses_to("y", body)
    assert (load.writes, store.writes) == (False, True)
    assert len(store.context.guards) == 2
    assert [span.values for span in store.context.spans] == [range(4)]
    assert load.shares_a_loop_with(store)


def test_a_load_in_one_arm_of_a_choice_is_guarded(accesses_to):
    (always, sometimes), _ = accesses_to("x", "y[i] = x[0] + (i < n ? x[i] : 0);")
    assert always.context.encloses(sometimes.context)
    assert not sometimes.context.encloses(always.context)
