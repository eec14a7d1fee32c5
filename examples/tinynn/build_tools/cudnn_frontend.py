"""Build and install the pinned cuDNN frontend: `python -m build_tools.cudnn_frontend --help`."""

if __name__ == "__main__":
    import importlib.util
    import runpy
    import sys

    if importlib.util.find_spec("cudnn_vendor_build") is None:
        print(
            "error: cudnn-vendor is not installed for this Python. Install it from its checkout:\n"
            f"  {sys.executable} -m pip install PATH/TO/cudnn-vendor",
            file=sys.stderr,
        )
        sys.exit(4)
    runpy.run_module("cudnn_vendor_build", run_name="__main__")
