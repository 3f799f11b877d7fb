#!/usr/bin/env bash
# test_wheel.sh PYTHON WHEEL [NUMPY...]: runs tests/wheel in a new environment that holds only the
# wheel, NumPy, pytest and its time limit, with no compiler on the path. It does so for each NumPy
# named, such as numpy==1.26.0, and then for the newest.
set -euo pipefail

tests=$PWD/tests/wheel
environment=$(mktemp -d)
trap 'rm -rf "$environment"' EXIT

"$1" -m venv --without-pip "$environment"
pip=(python -m pip --python "$environment/bin/python")
for numpy in "${@:3}" numpy; do
  "${pip[@]}" install --quiet --upgrade --no-compile --only-binary :all: "$2" "$numpy" \
    pytest pytest-timeout
  "${pip[@]}" freeze | grep '^numpy=='
  (cd "$environment" && PATH=$environment/bin python -I -m pytest -q "$tests")
done
