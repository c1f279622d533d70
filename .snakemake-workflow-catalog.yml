usage:
  mandatory-flags:
    desc: Install the package into Snakemake's environment first, with pip install and the repository's URL, at the tag that you deploy.
  software-stack-deployment:
    conda: true
  report: true
