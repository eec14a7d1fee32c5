"""Run the command, and make a step fail: python inject.py kill|full|count N WORDS...

A step is a program started, a rename, or the first write into a folder.
"""

import errno
import os
import signal
import sys

from cudnn_vendor_build._cli import main


class Injector:
    """Counts the steps of this process, and makes one of them fail."""

    def __init__(self, fault, target):
        self.fault = fault
        self.target = target
        self.steps = 0
        self.folders = set()
        self.process = os.getpid()

    def audit(self, event, arguments):
        """Act on one of Python's audit events."""
        # A pip that is forked from this process inherits the hook.
        if os.getpid() != self.process or not self._is_step(event, arguments):
            return
        self.steps += 1
        if self.fault == "kill" and self.steps == self.target:
            os.kill(self.process, signal.SIGKILL)
        # Once full, the disk stays full.
        is_full = self.fault == "full" and self.steps >= self.target
        if is_full and event != "subprocess.Popen":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(arguments[0]))

    def _is_step(self, event, arguments):
        if event != "open":
            return event in ("subprocess.Popen", "os.rename")
        path, _, flags = arguments
        if not isinstance(path, str) or not flags & os.O_CREAT:
            return False
        folder = os.path.dirname(path)
        if folder in self.folders or "__pycache__" in folder or folder == "/dev":
            return False
        self.folders.add(folder)
        return True


if __name__ == "__main__":
    fault, target, *words = sys.argv[1:]
    injector = Injector(fault, int(target))
    sys.dont_write_bytecode = True
    sys.addaudithook(injector.audit)
    code = main(words)
    print(f"\nsteps: {injector.steps}")
    sys.exit(code)
