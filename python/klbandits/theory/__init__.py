"""How good any policy could be on a bandit, and what is guaranteed at a finite horizon.

Each bound returns a float, and its `_terms` version a `Breakdown`. Horizons go up to 2**53, and no
bound loops over them. An argument that breaks an assumption raises a `ValueError` that names it.
"""

from klbandits._util.public import publish as _publish
from klbandits.theory._asymptotic import leading_constants, lower_bound, lower_bound_terms
from klbandits.theory._bernoulli import (
    bernoulli_regret_bound,
    bernoulli_regret_terms,
    deviation_bound,
)
from klbandits.theory._breakdown import Breakdown
from klbandits.theory._characteristic import CharacteristicTime, characteristic_time
from klbandits.theory._finite_support import finite_support_pulls_bound, finite_support_pulls_terms
from klbandits.theory._sanov import sanov_rate

__all__ = [
    "Breakdown",
    "CharacteristicTime",
    "bernoulli_regret_bound",
    "bernoulli_regret_terms",
    "characteristic_time",
    "deviation_bound",
    "finite_support_pulls_bound",
    "finite_support_pulls_terms",
    "leading_constants",
    "lower_bound",
    "lower_bound_terms",
    "sanov_rate",
]
_publish(__name__, map(globals().get, __all__))
