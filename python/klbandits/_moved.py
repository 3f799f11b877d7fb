"""Opens the pickles of 0.1.0, which name classes by private modules that have since moved."""

import sys

_OLD_MODULES = """
    _comparison _kinf _replay _result _summary _experiments.comparison _experiments.identification
    _experiments.replay _experiments.result _experiments.summary
"""

# The package itself has every name that those pickles ask for.
for _name in _OLD_MODULES.split():
    sys.modules[f"klbandits.{_name}"] = sys.modules["klbandits"]
