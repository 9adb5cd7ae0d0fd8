#!/usr/bin/env bash
# Installs what is needed into .venv and runs the tests. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
