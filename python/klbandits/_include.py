"""Where the installed package keeps the C++ headers."""

import os

from klbandits import _core


def get_include() -> str:
    """Return the directory to put on a C++ compiler's include path.

    It holds ``klbandits/klbandits.hpp``. Its parent is a CMake prefix in which
    ``find_package(klbandits)`` succeeds.

    >>> import os
    >>> os.path.basename(get_include())
    'include'
    """
    return os.path.join(os.path.dirname(_core.__file__), "include")
