import sys
from pathlib import Path

from metarepro.reporting.report import write_report

write_report(*map(Path, sys.argv[1:]))
