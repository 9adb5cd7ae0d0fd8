# Sourced by the one-command scripts: makes .venv in the repository's root, and activates it.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# Python compiles the modules that are used, once. pip would compile all of them.
unset PYTHONDONTWRITEBYTECODE
if ! cmp -s pyproject.toml .venv/installed.toml; then
    echo "Installing into .venv, which takes a few minutes and some gigabytes" >&2
    python3 -m venv .venv
    .venv/bin/pip install --quiet --no-compile torch==2.13.0  # the tested version
    .venv/bin/pip install --quiet --no-compile --editable '.[dev]'
    cp pyproject.toml .venv/installed.toml
fi
source .venv/bin/activate
