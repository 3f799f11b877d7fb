"""Old module names that released pickles refer to, each standing for its successor."""

import sys

from klbandits._experiments import replay
from klbandits._experiments.results import comparison, identification, result, summary
from klbandits._families import kinf

sys.modules.update(
    {
        "klbandits._comparison": comparison,
        "klbandits._kinf": kinf,
        "klbandits._replay": replay,
        "klbandits._result": result,
        "klbandits._summary": summary,
        "klbandits._experiments.comparison": comparison,
        "klbandits._experiments.identification": identification,
        "klbandits._experiments.result": result,
        "klbandits._experiments.summary": summary,
    }
)
