#!/usr/bin/env bash
# install_minimums.sh DIRECTORY: makes an environment for the tests, with the oldest wheel that
# pyproject.toml allows of NumPy and of each extra. Run it through `make test-minimums`.
set -euo pipefail

install=(uv pip install --quiet --python "$1" --only-binary :all:)

uv venv --quiet --clear --python "$(command -v python)" "$1"
"${install[@]}" --resolution lowest-direct --all-extras --requirements pyproject.toml
uv pip freeze --quiet --python "$1" | tee "$1/minimums.txt"
"${install[@]}" --constraints "$1/minimums.txt" --group test
