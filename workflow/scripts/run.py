import sys

from metarepro.store.job import main

main(*sys.argv[1:])
