from benchmarks.faults import fault_run


def test_nothing_is_lost_while_processes_are_killed_at_random(tmp_path):
    faults, facts = fault_run(tmp_path, messages=2000, reports=200, to_hold=200, seed=1)
    assert not any(faults.values()), faults
    assert len(facts["kills"]) == 4 and facts["retries"] and facts["held and released"]
