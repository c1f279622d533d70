"""Sets a config's tables and figures on two-column pages: `python tests/paper.py results/quick` makes paper.pdf."""

import subprocess
import sys
from pathlib import Path

PREAMBLE = r"\documentclass[twocolumn]{article}\usepackage[margin=0.75in]{geometry}\usepackage{booktabs,graphicx}"


def typeset(folder):
    """Fails on any error, and on anything that is too wide or too tall for its page."""
    files = sorted([*folder.glob("tables/*.tex"), *folder.glob("figures/*.tex")], key=lambda path: path.stem)
    assert files, f"{folder} has no LaTeX files"
    inputs = [rf"\input{{{path.relative_to(folder)}}}" + r"\clearpage" * (n % 8 == 7) for n, path in enumerate(files)]
    (folder / "paper.tex").write_text("\n".join([PREAMBLE, r"\begin{document}\sloppy", *inputs, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    assert "Overfull" not in result.stdout and "Float too large" not in result.stdout, result.stdout


if __name__ == "__main__":
    typeset(Path(sys.argv[1]))
