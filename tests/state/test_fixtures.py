"""Files of every released format open, and go on with the decisions that they always gave."""

import json
import pickle
from pathlib import Path

import pytest

import klbandits as kb
from klbandits._state.document import FORMAT
from klbandits._state.kinds import policy_classes
from support.lives import LABELS, live

FIXTURES = Path(__file__).parent / "fixtures"
FILES = sorted([*FIXTURES.glob("*/*.json"), *FIXTURES.glob("*/*.pickle")])


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_a_fixture_goes_on_as_recorded(file):
    rows = map(json.loads, file.with_name("decisions.jsonl").read_text().splitlines())
    expected = next(row["next"] for row in rows if row["case"] == file.stem)
    policy = kb.load(file) if file.suffix == ".json" else pickle.loads(file.read_bytes())
    assert policy.arms == (*LABELS, "new")
    assert "".join(map(str, live(policy, len(expected), seed=2))) == expected


@pytest.mark.parametrize("name", policy_classes())
def test_every_policy_has_a_fixture_that_is_written_back_unchanged(name):
    file = FIXTURES / f"format-{FORMAT}" / f"{name}.json"
    assert file.exists(), "run tests/state/write_fixtures.py"
    assert kb.load(file).to_json() == file.read_text()
