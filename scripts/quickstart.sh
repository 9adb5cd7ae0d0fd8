#!/usr/bin/env bash
# Installs into .venv and paraphrases with the bundled model. Arguments go to `pcmorl generate`.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
if [ $# -eq 0 ]; then
    set -- "The ferry was cancelled because of high winds." "whats the cheapest way to get to the airport" --r 0.8
fi
pcmorl generate "$@"
