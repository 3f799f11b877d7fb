"""A pytest plugin for `make test`, which installs everything: a skipped test fails the run."""

import pytest


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter.stats.get("skipped") and session.exitstatus == pytest.ExitCode.OK:
        reporter.write_line("\nThe run fails, because a test was skipped.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
