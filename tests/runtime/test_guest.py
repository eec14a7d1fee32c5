"""The shim in surroundings that are not a plain Linux installation."""

import compileall
import shutil

import downloads


def test_importing_it_registers_no_hook(user):
    code = """
        import atexit, logging, os, random, threading
        calls = []
        os.register_at_fork = atexit.register = lambda *_, **__: calls.append(1)
        import cudnn_vendor
        calls
    """
    assert user.evaluate(code) == []


def test_no_gate_raises_where_os_lacks_the_functions_of_unix(user):
    code = """
        import os, ctypes
        del os.register_at_fork, os.fork, os.geteuid, os.RTLD_NOLOAD, os.RTLD_GLOBAL
        from cudnn_vendor import *
        gates = supports(), cudnn_backend_version_at_least("9"), vendored_python_package_is_built()
        list(map(bool, gates)), info()["available"], known_defects()
    """
    user.link(downloads.frontend("1.23.0"))
    assert user.evaluate(code) == [[False] * 3, False, []]


def test_a_frozen_program_has_no_source_to_read(user, tmp_path):
    """As under PyInstaller, a finder serves bytecode, and names a file that is not there."""
    package = shutil.copytree(
        downloads.frontend("1.23.0") / "cudnn", tmp_path / "cudnn"
    )
    compileall.compile_file(package / "__init__.py", legacy=True, quiet=1)
    (package / "__init__.py").unlink()
    code = f"""
        import importlib.machinery, importlib.util, sys
        class Frozen:
            def find_spec(name, *_):
                if name == "cudnn":
                    loader = importlib.machinery.SourcelessFileLoader(name, "{package}/__init__.pyc")
                    return importlib.util.spec_from_file_location(name, "{package}/__init__.py", loader=loader)
        sys.meta_path.insert(0, Frozen)
        from cudnn_vendor import *
        cudnn_frontend_version_at_least("1.23"), cudnn_frontend_version_at_least("1.24"), info()["version"]
    """
    assert user.evaluate(code) == [True, False, "1.23.0"]
