"""Where the workflow and the presets are: inside the package in a wheel, and beside `src/` in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parent
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parents[1]
PRESETS, WORKFLOW = PROJECT / "config", PROJECT / "workflow"
