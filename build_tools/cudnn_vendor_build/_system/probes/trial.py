"""Import the frontend unpacked in a folder, and say whether a backend came with it."""

import importlib.util
import sys


def main(folder: str) -> None:
    spec = importlib.util.spec_from_file_location(
        "cudnn", f"{folder}/cudnn/__init__.py"
    )
    assert spec and spec.loader
    module = sys.modules["cudnn"] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except OSError as error:
        # Up to 1.14.1 the import itself needs a backend. That is no fault of the wheel.
        if "libcudnn" not in str(error):
            raise
    with open("/proc/self/maps", "rb") as maps:
        print(
            "with a backend" if b"/libcudnn.so" in maps.read() else "without a backend"
        )


if __name__ == "__main__":
    main(sys.argv[1])
