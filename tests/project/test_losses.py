"""No command destroys a file of the project that cannot be had again."""

import random
import re
from pathlib import Path

import pytest

from indexes import frontend_wheel
from projects import Project, commit, git, replace, snapshot, write

OLD = "nvidia-cudnn-frontend==1.23.0"
NEW = "nvidia-cudnn-frontend==1.24.0"
PACKAGING = {
    "pyproject.toml": f'[project]\nname = "mine"\ndependencies = ["{OLD}"]\n',
    "setup.py": f"setup(extras_require={{'gpu': ['{OLD}']}})\n",
    "requirements.txt": f"{OLD}\n",
}
OTHERS = {
    "wandb/run-1/files/requirements.txt": f"{OLD}\n",
    "requirements-paper.txt": f"{OLD}\n",
    "old/setup.py": f"setup(install_requires=['{OLD}'])\n",
    "Dockerfile": f"RUN pip install {OLD}\n",
    "train.sh": f"pip install {OLD}\n",
}
STATES = ("untracked", "committed", "staged", "edited")


@pytest.fixture
def host(tmp_path):
    """A project with two tiny releases to pin, which differ next to the line `old`."""
    project = Project(tmp_path)
    links = tmp_path / "links"
    for version in ("1.23.0", "1.24.0"):
        frontend_wheel(links, version, files={"cudnn/a.py": f"old\n1\n2\n{version}\n"})
    project.variables.update(UV_FIND_LINKS=links, UV_NO_CACHE=1)
    write(project.root / "uv.toml", "no-index = true")
    write(project.root / "mine/__init__.py", "")
    return project


def write_all(root, files):
    for name, text in files.items():
        write(root / name, text)


def files_of(root):
    """Return the content of each file outside the tool's own folder."""
    return {
        name: data
        for name, data in snapshot(root).items()
        if data is not None and not name.startswith(".cudnn-vendor/")
    }


def held_by_git(root, name):
    if not (root / ".git").exists() or not git(root, "ls-files", "--", name):
        return None
    return git(root, "show", f":{name}").encode()


def run_without_loss(host, *command):
    """Run a command, see that what it replaced can be had, and return those names."""
    before = files_of(host.root)
    said = host.tool(*command).stderr
    after = files_of(host.root)
    folders = re.findall(r"is kept in (.*)", said)
    changed = {name for name in before if before[name] != after.get(name)}
    for name in changed:
        copies = [Path(folder, name) for folder in folders]
        is_kept = any(c.exists() and c.read_bytes() == before[name] for c in copies)
        in_git = held_by_git(host.root, name) == before[name].strip()
        assert is_kept or in_git, (command, name, said)
    return changed


@pytest.mark.parametrize("seed", range(6))
def test_every_byte_can_still_be_had(host, seed):
    chance = random.Random(seed)
    root = host.root
    write_all(root, PACKAGING | OTHERS)
    states = dict.fromkeys(PACKAGING | OTHERS, "untracked")
    has_git = seed > 0
    if has_git:
        states = {name: chance.choice(STATES) for name in states}
        git(root, "init", "-q")
        first = [name for name in states if states[name] in ("committed", "edited")]
        git(root, "add", "uv.toml", *first)
        git(root, "commit", "-qm", "First")
    for name, state in states.items():
        if state in ("staged", "edited"):
            write(root / name, f"# {chance.random()}\n{(root / name).read_text()}")
        if state == "staged":
            git(root, "add", name)

    changed = run_without_loss(host, "init", "1.23.0", "--shim", "mine", "--offline")
    if has_git and chance.random() < 0.5:
        git(root, "add", "cudnn-frontend.lock", "mine")
    folder = Path(host.tool("patch", "edit", "a").stdout.strip())
    for old, new in (("old", "first"), ("first", "second")):
        replace(folder / "python/cudnn/a.py", old, new)
        changed |= run_without_loss(host, "patch", "save", "a")
    if has_git and chance.random() < 0.5:
        git(root, "add", "patches")
    rebased = run_without_loss(host, "pin", "1.24.0", "--refresh")

    assert "patches/a.patch" in rebased
    assert "second" in (folder / "python/cudnn/a.py").read_text()
    assert all(NEW in (root / name).read_text() for name in PACKAGING)
    restorable = {name for name in OTHERS if states[name] in ("committed", "staged")}
    assert (changed | rebased) & set(OTHERS) == restorable


def test_the_records_of_experiments_stay_and_are_only_noted(host):
    write_all(host.root, PACKAGING)
    host.tool("init", "1.23.0", "--offline")
    git(host.root, "init", "-q")
    commit(host.root)
    records = ["requirements-paper.txt", "wandb/run-1/files/requirements.txt"]
    write_all(host.root, {name: OTHERS[name] for name in records})

    said = host.tool("pin", "1.24.0", "--offline").stderr
    assert ", ".join(records) in said and "copy" not in said
    assert all((host.root / name).read_text() == OTHERS[name] for name in records)
    assert "requirements-paper.txt:1" in host.tool("check", "--no-installed").stdout


def test_a_file_that_only_pin_has_changed_follows_it_again(host):
    write_all(host.root, PACKAGING | {"Dockerfile": OTHERS["Dockerfile"]})
    host.tool("init", "1.23.0", "--offline")
    git(host.root, "init", "-q")
    commit(host.root)
    for version in ("1.24.0", "1.22.0"):
        assert "Dockerfile" in run_without_loss(host, "pin", version, "--offline")
    host.tool("check", "--no-installed")
