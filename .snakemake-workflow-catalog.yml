usage:
  mandatory-flags:
    desc: Install the package into Snakemake's environment first, with pip install and the repository's path or URL.
  software-stack-deployment:
    conda: true
  report: true
