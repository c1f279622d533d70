import sys
from pathlib import Path

from metarepro.store.job import main

main(*map(Path, sys.argv[1:]))
