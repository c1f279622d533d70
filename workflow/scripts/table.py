import sys
from pathlib import Path

from metarepro.reporting.summary import summarise_manifest

summarise_manifest(*map(Path, sys.argv[1:]))
