"""Virtual environments that cost almost nothing to make."""

import json
import site
import sysconfig
import textwrap
import venv
from pathlib import Path

from folders import write
from programs import environment, run, run_forked

PIP_RUNNER = Path(sysconfig.get_path("purelib"), "pip/__pip-runner__.py")


class Venv:
    """An empty environment.

    With `tools`, it also sees the test run's own packages: this project, pip and CMake.
    """

    def __init__(self, folder, *, tools=False):
        venv.create(folder, symlinks=True)
        self.folder = folder
        self.python = folder / "bin" / "python"
        self.site = next(folder.glob("lib/python*/site-packages"))
        self.has_tools = tools
        if tools:
            self._add_tools()

    def _add_tools(self):
        lines = [
            f"import site; site.addsitedir({path!r})\n"
            for path in site.getsitepackages()
        ]
        write(self.site / "tools.pth", "".join(lines))

    def link(self, folder):
        """Make a wheel's unpacked files look installed."""
        for path in folder.iterdir():
            (self.site / path.name).symlink_to(path)
        return self

    def pip(self, *arguments, **options):
        """Run pip as `pip --python` does, without starting it twice."""
        return run_forked(self.python, PIP_RUNNER, *arguments, **options)

    def evaluate(self, code, *, cwd=None, **variables):
        """Run code in a new process, and return the value of its last line."""
        *body, last = textwrap.dedent(code).strip().split("\n")
        printing = f"print(__import__('json').dumps(({last}), default=str))"
        script = "\n".join([*body, printing])
        env = environment(**variables)
        done = run(self.python, "-c", script, cwd=cwd or self.folder, env=env)
        return json.loads(done.stdout.splitlines()[-1])
