"""Import the frontend unpacked in a folder, and say whether a backend came with it."""

import importlib.util
import sys


def main(folder: str) -> None:
    """Try the import. If it fails, so does this script."""
    try:
        _import_frontend(folder)
    except OSError as error:
        # Up to 1.14.1 the import itself needs a backend. That is no fault of the wheel.
        if "libcudnn" not in str(error):
            raise
    print("with a backend" if _is_backend_loaded() else "without a backend")


def _import_frontend(folder: str) -> None:
    init_file = f"{folder}/cudnn/__init__.py"
    spec = importlib.util.spec_from_file_location("cudnn", init_file)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules["cudnn"] = module
    spec.loader.exec_module(module)


def _is_backend_loaded() -> bool:
    with open("/proc/self/maps", "rb") as maps:
        return b"/libcudnn.so" in maps.read()


if __name__ == "__main__":
    main(sys.argv[1])
