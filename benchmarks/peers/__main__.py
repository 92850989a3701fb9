"""Every peer, on the same audio, threads and machine: python -m benchmarks.peers [files|speakers|wake]"""

import sys

from benchmarks.peers import files, speakers, wake

for name, part in {"files": files, "speakers": speakers, "wake": wake}.items():
    if name in (sys.argv[1:] or [name]):
        part.main()
