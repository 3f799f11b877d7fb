"""A small fault_run.py. `make test-faults` runs it at full size."""

from fault_run import run


def test_four_processes_count_each_decision_once(tmp_path):
    faults = ["deploy", "restart", "failover", "kill"]
    found = run(tmp_path, decisions=800, steps=40, faults=faults, seed=1, has_directories=False)
    assert found["workers agree"]
    assert found["doubled"] == found["lost though exchanged"] == 0
    assert found["logged twice"] == found["logged wrongly"] == 0
    assert found["at risk"] < 20 < 800 <= found["decisions"]
