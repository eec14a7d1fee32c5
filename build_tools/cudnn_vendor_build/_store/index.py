"""Ask the user's indexes which wheels of the frontend exist, without downloading them."""

from __future__ import annotations

import hashlib
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from packaging.version import Version

from cudnn_vendor._project import DISTRIBUTION
from cudnn_vendor._records import FileHash

from .._system import disk, interpreter, report
from .._system.errors import ToolchainError
from . import pip
from .cache import Cache

_REMEDY = "Check the version, your network, and your index settings and credentials."
_PYPI = "https://pypi.org/simple"


@contextmanager
def _linux_wheels(cache: Cache) -> Iterator[tuple[Any, list[Any]]]:
    """An HTTP session, and the published packages."""
    from unearth import PackageFinder
    from unearth.auth import MultiDomainBasicAuth
    from unearth.fetchers import PyPIClient

    config = pip.configuration(cache, interpreter.inspect())
    indexes = [config.get("index-url", _PYPI), *config.get("extra-index-url", "").split()]
    indexes = [] if config.get("no-index", "").lower() in ("1", "true", "yes", "on") else indexes
    links = config.get("find-links", "").split()
    options: dict[str, Any] = {"trusted_hosts": config.get("trusted-host", "").split()}
    options["timeout"] = float(config.get("timeout") or config.get("default-timeout") or 15)
    if "cert" in config or "client-cert" in config:
        options["verify"] = ssl.create_default_context(cafile=config.get("cert"))
        if "client-cert" in config:
            options["verify"].load_cert_chain(config["client-cert"])
    if "proxy" in config:
        options["proxy"] = config["proxy"]
    session: Any
    with PyPIClient(**options) as session:
        session.auth = MultiDomainBasicAuth(prompting=False, index_urls=indexes)
        found: list[Any] = []
        try:
            if indexes or links:  # given neither, the finder would ask PyPI
                finder = PackageFinder(
                    session, index_urls=indexes, find_links=links, ignore_compatibility=True
                )
                found += finder.find_all_packages(DISTRIBUTION, allow_yanked=True)
            wanted = r"[^+]*linux[^-]*\.whl"  # not a build of ours, which has a local version
            yield session, [each for each in found if re.fullmatch(wanted, each.link.filename)]
        except ToolchainError:
            raise
        except Exception as error:  # the HTTP library has exceptions of its own
            raise ToolchainError(f"the index could not be read: {error!r}", _REMEDY) from error


def hashes(cache: Cache, version: str) -> tuple[FileHash, ...]:
    """The hash of every Linux wheel of a release. One is downloaded only if none is listed."""
    with report.step(f"Listing the published {version} wheels"), _linux_wheels(cache) as listed:
        session, packages = listed
        links = [each.link for each in packages if Version(each.version) == Version(version)]
        if not links:
            raise ToolchainError(
                f"no index lists a Linux wheel of {DISTRIBUTION} {version}", _REMEDY
            )
        links.sort(key=lambda link: bool(_listed_hash(link)))
        best = {link.filename: link for link in links}
        return tuple(
            FileHash(name=name, sha256=_hash(session, best[name])) for name in sorted(best)
        )


def _listed_hash(link: Any) -> str | None:
    return (link.hashes or {}).get("sha256") or (link.hash if link.hash_name == "sha256" else None)


def _hash(session: Any, link: Any) -> str:
    if listed := _listed_hash(link):
        return listed.lower()
    if link.is_file:
        return disk.sha256(link.file_path)
    report.note(f"Downloading {link.filename}, since the index gives no hash for it")
    digest = hashlib.sha256()
    with session.get_stream(link.normalized) as response:
        response.raise_for_status()
        for block in response.iter_bytes(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def latest(cache: Cache) -> str:
    """The newest final release that is not yanked."""
    if cache.settings.offline:
        raise ToolchainError("`latest` needs an index", "Name a version, or leave out --offline.")
    with _linux_wheels(cache) as (_, packages):
        versions = [Version(each.version) for each in packages if not each.link.is_yanked]
        if not (finals := [version for version in versions if not version.is_prerelease]):
            raise ToolchainError(f"no index lists a release of {DISTRIBUTION}", _REMEDY)
    return str(max(finals))
