"""A subinterpreter, such as mod_wsgi makes, is refused with the remedy."""

import subprocess
import sys

import pytest

INSIDE = """
try:
    import klbandits
except ImportError as error:
    print(error, flush=True)
"""


@pytest.mark.parametrize("before", ["", "import klbandits"])
def test_import_raises_and_the_main_interpreter_goes_on(before):
    script = f"""{before}
import _testcapi
_testcapi.run_in_subinterp({INSIDE!r})
import klbandits
print(klbandits.KLUCB(2).select())
"""
    refusal, arm = subprocess.check_output([sys.executable, "-c", script], timeout=60).splitlines()
    assert b"WSGIApplicationGroup %{GLOBAL}" in refusal
    assert arm == b"0"
