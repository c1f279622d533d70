import sys
from pathlib import Path

from metarepro.saved.export import export_all

export_all(Path(sys.argv[1]))
