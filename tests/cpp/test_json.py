"""A C++ service and Python read each other's saved state, and go on to decide alike."""

import json
import subprocess
from pathlib import Path

import pytest

import klbandits as kb
from support import lives
from support.tools import compile_cpp, nlohmann_include

FIXTURES = sorted((Path(__file__).parents[1] / "state/fixtures/format-1").glob("*.json"))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    source, program = Path(__file__).with_name("json_service.cpp"), tmp_path_factory.mktemp("json")
    program = compile_cpp(source, program / "service", "-idirafter", nlohmann_include())

    def ask(lines, *words):
        text = "".join(line.strip() + "\n" for line in lines)
        done = subprocess.run(
            [program, *words], input=text, capture_output=True, encoding="utf-8", check=True
        )
        return done.stdout.splitlines()

    return ask


def served(policy):
    for turn in range(30):
        arm = policy.reserve()
        if turn % 7:
            policy.update(arm, (turn % 5 + policy.arms.index(arm) % 4) / 7)
    return policy


def test_python_to_cpp_and_back(service):
    policies = [lives.aged(case) for case in lives.CASES]
    policies += [kb.KLUCB(2, family=kb.Gamma(2), bounds=(-1, 9)), kb.IMED(2, family=kb.Poisson())]
    policies += [kb.KLMS(2, family=kb.NegativeBinomial(2.5)), kb.MOSS(2, horizon=90)]
    texts = [policy.to_json() for policy in policies] + [path.read_text() for path in FIXTURES]
    for text, answer in zip(texts, service(texts), strict=True):
        expected = served(kb.from_json(text)).to_json()
        assert json.loads(answer) == json.loads(expected)
        assert kb.from_json(answer).to_json() == expected


def test_cpp_to_python(service):
    direct = kb.KLUCB(3, family=kb.Poisson(), exploration="plusplus", horizon=500, seed=0)
    made = kb.EmpiricalIMED(["grün", 7, "7"], bins=4, ties="random", seed=7)
    found = [kb.from_json(text).to_json() for text in service([], "new")]
    assert found == [served(direct).to_json(), served(made).to_json()]


def test_what_python_refuses_cpp_refuses(service):
    good = json.loads(lives.aged("EmpiricalKLUCB").to_json())
    damage = [
        ("format", 2, "newer"),
        ("type", "klbandits.Nothing", "kind must be one of"),
        ("options", {"exploration": "lgo"}, "exploration must be"),
        ("options", {"family": {"name": "Poisson"}}, "no option 'family'"),
        ("options", {"bins": 2.5}, "bins must be"),
        ("options", {"bounds": "wide"}, "wrong type"),
        ("arms", [1, 1, 2, 3, 4, 5], "distinct"),
        ("counts", [1], "an entry per arm"),
        ("t", 1, "t must"),
        ("extra", 1, "does not belong"),
    ]
    damage += [(field, wrong, "") for field in good for wrong in (None, "x", [[]], {"a": 1}, -1)]
    texts = [json.dumps({**good, field: value}) for field, value, _ in damage]
    texts += [json.dumps(good)[:-9], "[]", "[" * 100_000]
    causes = [cause for *_, cause in damage] + ["JSON"] * 3
    for text, cause, answer in zip(texts, causes, service(texts), strict=True):
        assert answer.startswith("refused: "), text
        assert cause in answer
        with pytest.raises(ValueError, match="cannot load"):
            kb.from_json(text)
