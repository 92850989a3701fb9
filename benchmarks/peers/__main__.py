"""Every peer, on the same audio, threads and machine.

python -m benchmarks.peers [files|same_weights|speakers|wake]
"""

import sys

from benchmarks.peers import files, same_weights, speakers, wake

for name, part in {"files": files, "same_weights": same_weights, "speakers": speakers, "wake": wake}.items():
    if name in (sys.argv[1:] or [name]):
        part.main()
