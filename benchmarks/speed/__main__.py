import sys

from benchmarks.speed.run import main

sys.exit(main(sys.argv[1:]))
