# Jobs run in the Python that runs Snakemake, where pip has installed metarepro. With --sdm conda they also get
# the one thing that pip cannot supply: a C++ compiler for the training step.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
