"""The defaults that the command line shows, apart from all that is slow to import."""

from pathlib import Path

BUNDLED = "bundled"
BUNDLED_FOLDER = Path(__file__).with_name("bundled")
DEFAULT_GROUP_SIZE = 5
DEFAULT_R = 0.5
