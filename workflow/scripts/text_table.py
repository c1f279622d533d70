import sys
from pathlib import Path

from metarepro.reporting.text_tables import write_text_tables

write_text_tables(*map(Path, sys.argv[1:]))
