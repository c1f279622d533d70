import sys
from pathlib import Path

from metarepro.reporting.figures import draw

draw(*map(Path, sys.argv[1:]))
