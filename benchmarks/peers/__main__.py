"""Every peer, on the same audio, threads and machine: python -m benchmarks.peers [files|wake]"""

import sys

from benchmarks.peers import files, wake

for name, part in {"files": files, "wake": wake}.items():
    if name in (sys.argv[1:] or [name]):
        part.main()
