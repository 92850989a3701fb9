"""Every peer, on the same audio, threads and machine.

python -m benchmarks.peers [files|live|rooms|same_weights|speakers|wake]
"""

import sys

from benchmarks.peers import files, live, rooms, same_weights, speakers, wake

for part in (files, live, rooms, same_weights, speakers, wake):
    if not sys.argv[1:] or part.__name__.rpartition(".")[2] in sys.argv[1:]:
        part.main()
