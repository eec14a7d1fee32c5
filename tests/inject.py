"""Run the command, and make its Nth step fail: python inject.py kill|full|count N ARGUMENTS...

A step is a program started, a rename, or the first write into a folder.
"""

import errno
import os
import signal
import sys

from cudnn_vendor_build._cli import main

fault, target = sys.argv[1], int(sys.argv[2])
steps, folders = 0, set()


def hook(event, arguments):
    global steps
    writes = (
        event == "open" and isinstance(arguments[0], str) and arguments[2] & os.O_CREAT
    )
    if writes:
        folder = os.path.dirname(arguments[0])
        writes = (
            folder not in folders and "__pycache__" not in folder and folder != "/dev"
        )
        folders.add(folder)
    if writes or event in ("subprocess.Popen", "os.rename"):
        steps += 1
        if fault == "kill" and steps == target:
            os.kill(os.getpid(), signal.SIGKILL)
        # Once full, the disk stays full.
        if fault == "full" and steps >= target and event != "subprocess.Popen":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(arguments[0]))


sys.dont_write_bytecode = True
sys.addaudithook(hook)
code = main(sys.argv[3:])
print(f"\nsteps: {steps}")
sys.exit(code)
