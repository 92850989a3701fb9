"""A window that has the focus. For each line on standard input it prints its text, as JSON."""

import json
import sys
import tkinter


def report(*_):
    if not sys.stdin.readline():
        root.quit()
    print(json.dumps(text.get("1.0", "end-1c")), flush=True)


root = tkinter.Tk()
(text := tkinter.Text(root)).pack()
text.bind("<F9>", lambda _: text.insert("end", "<F9>"))
root.wait_visibility()
text.focus_force()
root.update()
root.createfilehandler(sys.stdin, tkinter.READABLE, report)
root.mainloop()
