"""The policies by their names on the command line, which follow from the exported classes."""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
import re
import textwrap
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any, NamedTuple

from klbandits._bandit import Bandit
from klbandits._drift import Discount, Restart, Window
from klbandits._policies import Policy
from klbandits._state.kinds import policy_classes
from klbandits.cli import _values

DEFAULTS = ("klucb", "klucb-plus", "empirical-klucb", "imed", "empirical-imed", "ucb")
DRIFTS = {"discount": Discount, "window": Window, "restart": Restart}
DEFAULTS_FOR_CHANGES = ("klucb", *(f"klucb:{drift}" for drift in DRIFTS))
DRIFT_HELP = """\
A policy follows arms that change if its name ends in :discount=HALF_LIFE,
:window=SIZE or :restart, as in klucb:window=500. Both numbers are in rounds."""
EVERY_POLICY = "all"
SEEK_A_VERDICT = ("round-robin", "top-two", "empirical-top-two")


class Recipe(NamedTuple):
    kind: type[Policy]
    options: dict[str, Any]
    needs_horizon: bool


@functools.cache
def recipes() -> dict[str, Recipe]:
    """EmpiricalKLUCB is empirical-klucb, and with exploration="plus" empirical-klucb-plus."""
    found = {}
    for title, kind in policy_classes().items():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "-", title).lower()
        parameters = inspect.signature(kind.__init__).parameters
        horizon = parameters.get("horizon")
        found[name] = Recipe(kind, {}, horizon is not None and horizon.default is horizon.empty)
        if "exploration" in parameters:
            found[f"{name}-plus"] = Recipe(kind, {"exploration": "plus"}, False)
            found[f"{name}-plusplus"] = Recipe(kind, {"exploration": "plusplus"}, True)
    return dict(sorted(found.items()))


def list_policies() -> str:
    names = textwrap.fill(", ".join(recipes()), 77, break_on_hyphens=False)
    return f"policies:\n{textwrap.indent(names, '  ')}"


def policy_name(text: str) -> str:
    """Letter case, hyphens and underscores do not matter, and + stands for plus."""
    if ":" in text:
        raise ArgumentTypeError(f"{text!r} needs rewards in order; for a table, use --half-life")
    wanted = re.sub(r"[-_\s]", "", text.lower().replace("+", "plus"))
    for name in recipes():
        if name.replace("-", "") == wanted:
            return name
    raise ArgumentTypeError(f"there is no policy {text!r}; choose from {', '.join(recipes())}")


def _drifting_name(text: str) -> str:
    """A policy's name, perhaps followed by :DRIFT or :DRIFT=NUMBER."""
    name, colon, drift = text.partition(":")
    if not colon:
        return policy_name(name)
    drift = "".join(drift.lower().split())
    if drift.partition("=")[0] not in DRIFTS:
        raise ArgumentTypeError(f"there is no drift {drift!r}; choose from {', '.join(DRIFTS)}")
    return f"{policy_name(name)}:{drift}"


def _drift(text: str, horizon: int) -> Any:
    """Without a number, the tuning of Garivier and Moulines (2011) for four changes."""
    name, equals, number = text.partition("=")
    kind: Any = DRIFTS[name]
    if equals:
        try:
            return kind(_values.number(number))
        except ArgumentTypeError as error:
            raise ValueError(f"{name} {error}") from None
    if name == "discount":
        return kind(-math.log(2) / math.log1p(-math.sqrt(4 / horizon) / 4))
    if name == "window":
        return kind(max(round(2 * math.sqrt(horizon * math.log(horizon) / 4)), 1))
    return kind()


def _policy_names(text: str) -> list[str]:
    if text.strip(", ").lower() == EVERY_POLICY:
        return [EVERY_POLICY]
    return list(dict.fromkeys(map(_drifting_name, text.strip(", ").split(","))))


def add_options(parser: ArgumentParser, *, horizon: int) -> None:
    """The options of a command that runs policies on a bandit."""
    parser.add_argument(
        "--policies",
        metavar="NAME,...",
        type=_policy_names,
        help=f"from the list below, or {EVERY_POLICY} (default: {', '.join(DEFAULTS)})",
    )
    parser.add_argument(
        "--horizon",
        metavar="T",
        type=_values.whole(),
        default=horizon,
        help="rounds in a run, such as 1e5 (default: %(default)s)",
    )


def make_policy(
    name: str, arms: Any, bounds: tuple[float, float], horizon: int, options: Namespace
) -> Any:
    plain, _, drift = name.partition(":")
    kind, own, needs_horizon = recipes()[plain]
    settings = {**own, "bounds": bounds, "seed": options.seed}
    if options.minimize:
        settings["direction"] = "minimize"
    if needs_horizon:
        settings["horizon"] = horizon
    try:
        if drift:
            settings["drift"] = _drift(drift, horizon)
        return kind(arms, **settings)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def make_policies(bandit: Bandit, options: Namespace) -> dict[str, Any]:
    """Policies asked for by name must suit the bounds. Of the others, those that do are taken."""
    names, settings = options.policies, (bandit.labels, bandit.bounds, options.horizon, options)
    if names is not None and names != [EVERY_POLICY]:
        return {name: make_policy(name, *settings) for name in names}
    policies = {}
    defaults = DEFAULTS_FOR_CHANGES if len(bandit.starts) > 1 else DEFAULTS
    for name in defaults if names is None else recipes():
        with contextlib.suppress(ValueError):
            policies[name] = make_policy(name, *settings)
    # If none does, the first says why.
    return policies or {DEFAULTS[0]: make_policy(DEFAULTS[0], *settings)}
