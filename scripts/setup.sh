# Sourced by the one-command scripts: makes .venv in the repository's root, and activates it.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
if ! cmp -s pyproject.toml .venv/installed.toml; then
    echo "Installing into .venv, which takes a few minutes and some gigabytes" >&2
    python3 -m venv .venv
    .venv/bin/pip install --quiet torch==2.13.0  # the tested version
    .venv/bin/pip install --quiet --editable '.[dev]'
    cp pyproject.toml .venv/installed.toml
fi
source .venv/bin/activate
