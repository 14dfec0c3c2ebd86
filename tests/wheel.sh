#!/usr/bin/env bash
# Runs the demo, cut down, in a clean environment outside the checkout, from a wheel that pip
# builds from the git URL of the last commit.
# Usage: tests/wheel.sh [COMMAND...]   COMMAND wraps what runs after the install.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

"${PYTHON:-python$(cat "$checkout/.python-version")}" -m venv env
env/bin/pip wheel --quiet --no-deps "git+file://$checkout"
env/bin/pip install --quiet --constraint "$checkout/constraints.txt" ./sweeper-*.whl
env/bin/sweeper init
"$@" env/bin/sweeper run search_spaces/demo.yaml \
  --set dataset.sessions=2000 --set 'seeds=[1, 2]' --set 'grid.noise=[0]' --set train.epochs=2
test -s sweeps/demo/report/index.html
