"""Policies for a test whose aim is a verdict, and not the rewards earned on the way.

N is an arm's pulls and m its mean. `Policy` describes the arguments and the methods that all
policies share.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from klbandits._families import Family
from klbandits._policies.base import Policy
from klbandits._policies.options import BERNOULLI, Arms, Bounds
from klbandits._state.kinds import policy_kind

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from klbandits._state.options import CommonOptions


@policy_kind
class TopTwo(Policy):
    """Pulls the best arm so far or its closest challenger, so as to reach a verdict soonest.

    The leader a has the best mean. With Z = N_a d(m_a, m) + N_b d(m_b, m) at the pooled mean m, the
    challenger b has the least Z + log N_b. The leader is pulled with chance N_a d(m_a, m) / Z
    (Jourdan, Degenne, Baudry, de Heide and Kaufmann, 2022; You, Qin, Wang and Yang, 2023).

    `family`, `bounds`: as for `KLUCB`. `tolerance`: the one that `verdict` will be given, which
    widens each gap here. `probabilities` are exact, and `indices` raises NotImplementedError.

    >>> import klbandits as kb
    >>> policy = kb.TopTwo(3, seed=0)
    >>> policy.update_many([0, 1, 2], [0.6, 0.4, 0.1], counts=[100] * 3)
    >>> policy.probabilities().round(6).tolist()
    [0.5, 0.5, 0.0]
    """

    def __init__(
        self,
        arms: Arms,
        *,
        family: Family = BERNOULLI,
        bounds: Bounds | None = None,
        tolerance: float = 0.0,
        **common: Unpack[CommonOptions],
    ) -> None:
        super().__init__(arms, family=family, bounds=bounds, tolerance=tolerance, **common)


@policy_kind
class EmpiricalTopTwo(Policy):
    """`TopTwo` for rewards of any law within finite `bounds`, such as revenue.

    It keeps each arm's law, from which `verdict` decides sooner than from the means. Z is
    Bernstein's exponent gap^2 / (2 (s_a + s_b)), with s = (variance + gap R / 2) / N, where R is
    m_a - low for the leader and high - m_b for a rival. The leader is pulled with chance
    s_a / (s_a + s_b), so the noisier of the two gets more pulls. `bins`: as for `EmpiricalKLUCB`.

    >>> import klbandits as kb
    >>> policy = kb.EmpiricalTopTwo(["risky", "steady"], bounds=(0, 10), seed=0)
    >>> policy.update_many(["risky", "risky", "steady"], [0, 10, 4], counts=[50, 50, 100])
    >>> policy.probabilities().round(2).tolist()
    [0.9, 0.1]
    """

    def __init__(
        self,
        arms: Arms,
        *,
        bounds: Bounds = (0, 1),
        bins: int | None = None,
        tolerance: float = 0.0,
        **common: Unpack[CommonOptions],
    ) -> None:
        super().__init__(arms, bounds=bounds, bins=bins, tolerance=tolerance, **common)


@policy_kind
class RoundRobin(Policy):
    """The even split of an A/B test: the arm with the fewest pulls, and of those the earliest.

    `family` and `bounds` are as for `KLUCB`, and matter only to `verdict`, `difference` and
    `intervals`. `indices` raises NotImplementedError.

    >>> import klbandits as kb
    >>> policy = kb.RoundRobin(["old", "new"])
    >>> [policy.reserve() for _ in range(4)]
    ['old', 'new', 'old', 'new']
    """

    def __init__(
        self,
        arms: Arms,
        *,
        family: Family = BERNOULLI,
        bounds: Bounds | None = None,
        **common: Unpack[CommonOptions],
    ) -> None:
        super().__init__(arms, family=family, bounds=bounds, **common)
