import sys

from metarepro.jobs.runner import main

main(*sys.argv[1:])
