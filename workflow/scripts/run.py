import sys
from pathlib import Path

from metarepro.store.job import main

main(description=sys.argv[2], log_file=Path(sys.argv[1]))
