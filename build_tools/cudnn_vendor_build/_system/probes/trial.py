"""Import the frontend unpacked in a folder. The exit code says how that went."""

import importlib.util
import sys
import traceback

# These are apart from the codes that Python itself exits with.
IMPORTS_WITHOUT_BACKEND = 40
LACKS_A_MODULE = 41


def main(folder: str) -> int:
    """Try the import, and return the exit code. Any other failure is raised."""
    try:
        _import_frontend(folder)
    except Exception as error:
        if _comes_from_missing_module(error):
            traceback.print_exc()
            return LACKS_A_MODULE
        # Up to 1.14.1 the import itself needs a backend. That is no fault of the wheel.
        needs_backend = isinstance(error, OSError) and "libcudnn" in str(error)
        if not needs_backend:
            raise
    return 0 if _is_backend_loaded() else IMPORTS_WITHOUT_BACKEND


def _comes_from_missing_module(error: BaseException | None) -> bool:
    while error is not None:
        if isinstance(error, ModuleNotFoundError):
            return True
        error = error.__context__
    return False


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
    sys.exit(main(sys.argv[1]))
