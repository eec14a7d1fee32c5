"""Run the pip that a folder or a wheel holds.

    run_pip.py LOCATION [--print-links=[VERSION]] ARGUMENT...

No command of pip's prints the files that its indexes list. With --print-links, each is
printed as pip meets it, and those of VERSION are hashed if the index gives no hash.
"""

import hashlib
import importlib
import importlib.machinery
import importlib.util
import json
import os
import runpy
import sys
from typing import Any

PRINT_LINKS = "--print-links="


def main(location: str, arguments: list[str]) -> None:
    """Run pip with some arguments."""
    import_pip(location)
    if arguments[0].startswith(PRINT_LINKS):
        option = arguments.pop(0)
        print_links(version_to_hash=option.removeprefix(PRINT_LINKS))
    os.environ.pop("PIP_PYTHON", None)
    sys.argv[1:] = arguments
    runpy.run_module("pip", run_name="__main__")


def import_pip(location: str) -> None:
    """Import pip alone. On the path, its neighbours would count as installed."""
    spec = importlib.machinery.PathFinder.find_spec("pip", [location])
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules["pip"] = module
    spec.loader.exec_module(module)


def print_links(version_to_hash: str) -> None:
    """Make pip print each file, with the fields of `pip_output.Link`."""
    module = importlib.import_module("pip._internal.index.package_finder")
    original = module.PackageFinder.evaluate_links

    def evaluate_links(finder: Any, link_evaluator: Any, links: Any) -> Any:
        links = list(links)
        candidates = original(finder, link_evaluator, links)
        accepted = {candidate.link for candidate in candidates}
        project = link_evaluator.project_name
        for link in links:
            digest = link.hash.lower() if link.hash_name == "sha256" else ""
            if not digest and is_linux_wheel(link.filename, project, version_to_hash):
                digest = download_and_hash(finder, link.url)
            fields = {
                "filename": link.filename,
                "sha256": digest,
                "is_yanked": link.is_yanked,
                "is_accepted": link in accepted,
                "requires_python": link.requires_python or "",
            }
            print("link:", json.dumps(fields))
        return candidates

    module.PackageFinder.evaluate_links = evaluate_links


def is_linux_wheel(filename: str, project: str, version: str) -> bool:
    """Return whether a file is a wheel for Linux of one version of a project."""
    if not version:
        return False
    is_of_project = filename.lower().startswith(project.replace("-", "_"))
    return is_of_project and f"-{version}-" in filename and "linux" in filename


def download_and_hash(finder: Any, url: str) -> str:
    """Return a file's SHA-256. pip's own session has the user's logins and proxies."""
    response = finder._link_collector.session.get(url)
    response.raise_for_status()
    return hashlib.sha256(response.content).hexdigest()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
