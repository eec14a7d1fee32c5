"""Read wheels, make small ones, and spoil them."""

import email
import json
import re
import zipfile

from cudnn_vendor_build._formats.wheel_writer import Writer

_PROVENANCE = "cudnn/cudnn-vendor.json"


def unzip(wheel):
    """Return the bytes of each file in a wheel."""
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        return {name: archive.read(name) for name in names}


def provenance_of(wheel):
    """Return the provenance of one of our builds."""
    return json.loads(unzip(wheel)[_PROVENANCE])


def metadata_of(wheel, field):
    """Return every value of a field in a wheel's METADATA."""
    files = unzip(wheel)
    name = next(name for name in files if name.endswith("/METADATA"))
    return email.message_from_bytes(files[name]).get_all(field, [])


def pack(files, folder):
    """Write a wheel with a new RECORD, under the name that its files give it."""
    description = next(name for name in files if name.endswith("/WHEEL"))
    info = description.partition("/")[0]
    tags = email.message_from_bytes(files[description]).get_all("Tag")
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{info.removesuffix('.dist-info')}-{_compressed(tags)}.whl"
    with Writer(path, info) as wheel:
        for name in sorted(files.keys() - {f"{info}/RECORD"}):
            wheel.add(name, files[name])
    return path


def _compressed(tags):
    """Return several tags as a wheel's name gives them, such as py2.py3-none-any."""
    columns = zip(*(tag.split("-") for tag in tags), strict=True)
    return "-".join(".".join(sorted(set(column))) for column in columns)


def tiny_wheel(folder, name, version, requires=(), files=(), extras=()):
    """Write a pure wheel, and return its path."""
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [f"Provides-Extra: {extra}" for extra in extras]
    lines += [f"Requires-Dist: {requirement}" for requirement in requires]
    files = dict(files)
    files[f"{info}/METADATA"] = "".join(f"{line}\n" for line in lines).encode()
    files[f"{info}/WHEEL"] = (
        b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    return pack(files, folder)


def as_published(wheel, folder):
    """Write one of our builds as the frontend's makers would publish it."""
    local = re.search(r"\+vendored\.g\w{12}", wheel.name)[0]
    files = {}
    for name, data in unzip(wheel).items():
        if "dist-info" in name:
            files[name.replace(local, "")] = data.replace(local.encode(), b"")
        elif name != _PROVENANCE:
            files[name] = data
    return pack(files, folder)


def rezip(wheel, destination, change):
    """Copy a wheel with `change` applied to its files, and RECORD left as it was."""
    files = unzip(wheel)
    change(files)
    destination.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(destination, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return destination
