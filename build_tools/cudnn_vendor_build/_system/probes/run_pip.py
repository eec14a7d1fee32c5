"""Run the pip that a folder or a wheel holds: run_pip.py LOCATION HASHING ARGUMENT...

No command of pip's prints the files that its indexes list. So when HASHING is not empty, each is
printed as pip meets it, and those of that version are hashed if the index gives no hash.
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


def print_links(version: str) -> None:
    finder = importlib.import_module("pip._internal.index.package_finder").PackageFinder
    evaluate = finder.evaluate_links

    def evaluate_links(self: Any, link_evaluator: Any, links: Any) -> Any:
        for link in (links := list(links)):
            digest = link.hash.lower() if link.hash_name == "sha256" else ""
            ours = link.filename.lower().startswith(
                link_evaluator.project_name.replace("-", "_")
            )
            wanted = (
                ours and f"-{version}-" in link.filename and "linux" in link.filename
            )
            if wanted and not digest:
                response = self._link_collector.session.get(link.url)
                response.raise_for_status()
                digest = hashlib.sha256(response.content).hexdigest()
            print("link:", json.dumps([link.filename, digest, link.is_yanked]))
        return evaluate(self, link_evaluator, links)

    finder.evaluate_links = evaluate_links


def main(location: str, hashing: str, *arguments: str) -> None:
    # Only pip is taken from there. Its neighbours would count as installed.
    spec = importlib.machinery.PathFinder.find_spec("pip", [location])
    assert spec and spec.loader
    module = sys.modules["pip"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if hashing:
        print_links(hashing)
    os.environ.pop("PIP_PYTHON", None)
    sys.argv[1:] = arguments
    runpy.run_module("pip", run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
