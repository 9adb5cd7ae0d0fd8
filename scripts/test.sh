#!/usr/bin/env bash
# Installs what is needed into .venv and runs the tests. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
export OMP_NUM_THREADS=1  # threads that compete for the cores slow every process severalfold
pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
