"""Where the workflow, presets and reference results are: inside a wheel's package, or beside `src/`."""

from pathlib import Path

PACKAGE = Path(__file__).parent
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parents[1]
PRESETS, WORKFLOW, REFERENCE = PROJECT / "config", PROJECT / "workflow", PROJECT / "results/reference"
