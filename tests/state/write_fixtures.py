"""Write the fixtures that the current format lacks: python tests/state/write_fixtures.py.

A fixture that exists is never written again: it stands for the files that users hold.
"""

import copy
import json
import pickle
import sys
from pathlib import Path

import klbandits as kb
from klbandits._state.document import FORMAT

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.lives import CASES, aged, live, live_on_time

folder = Path(__file__).parent / "fixtures" / f"format-{FORMAT}"
folder.mkdir(parents=True, exist_ok=True)
for case in CASES:
    if not (folder / f"{case}.json").exists():
        policy = aged(case)
        policy.save(folder / f"{case}.json")
        if case in (
            "EmpiricalKLUCB",
            "KLUCB-gaussian",
            "Thompson",
            "Thompson-window",
            "UCBV-restart",
        ):
            (folder / f"{case}.pickle").write_bytes(pickle.dumps(policy, protocol=4))
        for record, way in {"decisions": live, "decisions-on-time": live_on_time}.items():
            path = "".join(map(str, way(copy.copy(policy), 200, seed=2)))
            with open(folder / f"{record}.jsonl", "a") as file:
                print(json.dumps({"case": case, "next": path}), file=file)

if not (joined := folder.parent / "joined-laws.pickle").exists():
    policy = kb.EmpiricalKLUCB(257)
    for arm in policy.arms:
        policy.update_many([arm] * (arm % 3), [0.25, 1][: arm % 3])
    joined.write_bytes(pickle.dumps(policy, protocol=4))
