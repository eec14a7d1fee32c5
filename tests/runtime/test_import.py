"""The shim in fresh processes, on published wheels and on what goes wrong around them."""

import ctypes.util
import json
import os
import shutil
import sys
import textwrap
from pathlib import Path

import pytest

import downloads
from cudnn_vendor_build._formats.records import BuildRecord
from cudnn_vendor_build._project import shims
from projects import MINIATURE, SUFFIX, commit, run, write

GATES = """
from cudnn_vendor import *
def gates():
    return [is_cudnn_frontend_available(), cudnn_frontend_version_at_least("1.0"),
            cudnn_backend_version_at_least("9"), bool(supports()), get_symbol("pygraph", None) is not None]
def failure(call=import_cudnn_frontend):
    try: call()
    except FrontendUnavailableError as error:
        return {"type": type(error).__name__, "text": str(error), "cause": repr(error.__cause__)}
"""
ALL_FALSE = [False] * 5
NO_BACKEND = [True, True, False, True, True]


def ask(user, code, **options):
    root = Path(options.get("cwd", "/"))
    if user.form == "one file" and (root / "pyproject.toml").exists():
        version = (root / "pyproject.toml").read_text().split('"')[1]
        requirement = f"nvidia-cudnn-frontend=={version}"
        record = BuildRecord(version, None, None, (), True, requirement)
        file = user.site / "cudnn_vendor.py"
        file.write_bytes(shims.with_pin(file.read_bytes(), record, file))
    return user.evaluate(GATES + textwrap.dedent(code), **options)


def pinned(folder, version):
    write(folder / "pyproject.toml", f'[tool.cudnn-vendor]\nversion = "{version}"\n')
    return folder


def copy_of(version, site):
    shutil.copytree(downloads.frontend(version) / "cudnn", site / "cudnn")
    return site / "cudnn"


def backend_copy(site, *parts):
    folder = site / "nvidia/cudnn/lib"
    folder.mkdir(parents=True)
    for part in parts:
        shutil.copy(downloads.backend() / "nvidia/cudnn/lib" / part, folder)
    return folder


@pytest.fixture(autouse=True)
def no_system_backend():
    downloads.need(
        not ctypes.util.find_library("cudnn"), "a machine with no system-wide cuDNN"
    )


@pytest.mark.parametrize("backend", [False, True])
@pytest.mark.parametrize("version", ["1.14.1", "1.23.0", "1.28.0", "1.31.0", "1.35.1"])
def test_every_gate_on_a_published_wheel(user, version, backend):
    user.link(downloads.frontend(version))
    if backend:
        user.link(downloads.backend())
    imports = backend or version != "1.14.1"
    answers = ask(
        user,
        f"""
        answers = {{"gates": gates(), "reason": supports(backend=">=9").reason, "info": info()}}
        answers["frontend"] = [bool(supports(frontend=s)) for s in
            ("=={version}", "!={version}", ">={version},<2", ["<1", "=={version[:4]}.*"], ">{version}")]
        answers["backend"] = [bool(supports(backend=s)) for s in ("==9.24.0", ">=9.25", ["<9", ">=9.12,!=9.13"])]
        answers["defects"] = [defect["id"] for defect in known_defects()]
        answers["graph"] = bool(supports(symbols=["Graph", "pygraph.sdpa", "data_type.HALF"]))
        answers["absent"] = [bool(supports(symbols=name)) for name in ("nothing", "pygraph.nothing")]
        if is_cudnn_frontend_available():
            cudnn = import_cudnn_frontend()
            check_cudnn_frontend_version_match(cudnn, encode_cudnn_frontend_version("{version}"))
            def really(name):
                try: return getattr(cudnn, name) is not None
                except Exception: return False
            lazy = getattr(cudnn, "_LAZY_OPTIONAL_IMPORTS", ())
            verdicts = {{name: supports(symbols=[name]) for name in lazy}}
            answers["lazy"] = len(lazy)
            answers["wrong"] = [n for n, v in verdicts.items() if bool(v) != really(n) or not (v or n in v.reason)]
        answers["driver"] = "libcuda.so" in open("/proc/self/maps").read()
        answers
        """,
    )
    assert answers["gates"] == (
        [True] * 5 if backend else NO_BACKEND if imports else ALL_FALSE
    )
    assert backend or "pip install 'nvidia-cudnn-cu13'" in answers["reason"]
    assert answers["frontend"] == [imports, False, imports, imports, False]
    assert answers["backend"] == [backend, False, backend]
    assert answers["info"]["backend_version"] == ("9.24.0" if backend else None)
    assert answers["graph"] == (version != "1.14.1")
    assert (answers["absent"], answers["driver"]) == ([False, False], False)
    both, replay = (
        ["experimental-recursion", "workspace-alloc-ignored"],
        "replay-after-free",
    )
    assert answers["defects"] == {
        "1.14.1": [replay],
        "1.23.0": [*both, replay],
        "1.28.0": [
            *both,
            "probe-aborts-planning",
            replay,
            *["stats-layout-refused"] * backend,
        ],
        "1.31.0": ["teardown-use-after-free"],
    }.get(version, [])
    if version != "1.14.1":
        assert answers["lazy"] > 20 and answers["wrong"] == []


def test_symbols_parameters_and_the_recursing_name(user):
    user.link(downloads.frontend("1.29.0"))
    found = ask(
        user,
        """
        try: import_cudnn_frontend().experimental
        except RecursionError: found = {"experimental": get_symbol("experimental").__name__}
        found["declared"] = bool(supports(parameters={"Graph": ["workspace_alloc"]}))
        for name in ("Graph", "backend_version", "pygraph.sdpa"):
            found[name] = supports(parameters={name: "unheard_of"}).reason
        found["leaf"] = [bool(supports(symbols="DSA")), supports(symbols="DSA.SparseAttentionBackward").reason]
        found["require"] = failure(lambda: require(frontend=">=2"))["text"]
        found
        """,
    )
    assert (found["experimental"], found["declared"]) == ("cudnn.experimental", True)
    assert "has no parameter unheard_of" in found["Graph"]
    assert "has no parameter unheard_of" in found["pygraph.sdpa"]
    assert found["backend_version"]
    assert found["leaf"][0] and "No module named" in found["leaf"][1]
    assert "does not satisfy >=2" in found["require"]


def test_importing_the_shim_and_a_false_gate_load_nothing_heavy(user):
    user.link(downloads.frontend("1.23.0"))
    loaded = user.evaluate("""
        import sys, cudnn_vendor
        assert not cudnn_vendor.cudnn_frontend_version_at_least("1.24")
        loaded = set(sys.modules)
        sorted(loaded & {"cudnn", "torch"})
    """)
    assert loaded == []


def test_not_installed(user, tmp_path):
    answers, error = ask(user, "gates(), failure()")
    assert answers == ALL_FALSE
    assert "not installed" in error["text"] and "pip install" in error["text"]
    remedy = ask(user, "failure()", cwd=pinned(tmp_path, "1.23.0"), PATH="/nowhere")[
        "text"
    ]
    assert "Run `pip install 'nvidia-cudnn-frontend==1.23.0'`" in remedy


@pytest.mark.parametrize(
    "raised", ["ValueError('inner')", "SystemExit('inner')", "ImportError('inner')"]
)
def test_installed_but_broken(user, raised):
    write(copy_of("1.23.0", user.site) / "graph.py", f"raise {raised}")
    answers, error = ask(user, "gates(), failure()")
    assert answers == ALL_FALSE
    assert "broken" in error["text"] and "not installed" not in error["text"]
    assert error["cause"] == raised
    assert (
        "--force-reinstall --no-deps 'nvidia-cudnn-frontend==1.23.0'" in error["text"]
    )


def test_only_keyboard_interrupt_passes_through(user):
    write(copy_of("1.23.0", user.site) / "graph.py", "raise KeyboardInterrupt")
    assert (
        ask(
            user,
            "try: seen = supports()\nexcept KeyboardInterrupt: seen = 'passed'\nseen",
        )
        == "passed"
    )


@pytest.mark.parametrize("first", ["", "import cudnn"])
def test_another_version_than_the_pin(user, tmp_path, first):
    user.link(downloads.frontend("1.28.0"))
    code = f"{first}\nimport sys\ngates(), failure(), 'cudnn' in sys.modules"
    answers, error, imported = ask(user, code, cwd=pinned(tmp_path, "1.23.0"))
    assert (answers, error["type"], imported) == (
        ALL_FALSE,
        "VersionMismatchError",
        bool(first),
    )
    place = (
        f"{tmp_path}/pyproject.toml" if user.form == "package" else "cudnn_vendor.py"
    )
    assert all(
        part in error["text"]
        for part in ("1.28.0", "1.23.0", f"{user.site}/cudnn", place)
    )


@pytest.mark.parametrize(("policy", "logged"), [("warn", 1), ("ignore", 0)])
def test_the_mismatch_policy(user, tmp_path, policy, logged):
    user.link(downloads.frontend("1.28.0"))
    code = """
        import logging
        seen = []
        logging.getLogger("cudnn_vendor").addFilter(lambda record: seen.append(record.levelname))
        answers = gates() and gates()
        check_cudnn_frontend_vendored_version_match(import_cudnn_frontend())
        answers, seen
    """
    result = ask(
        user, code, cwd=pinned(tmp_path, "1.23.0"), CUDNN_VENDOR_MISMATCH=policy
    )
    assert result == [NO_BACKEND, ["WARNING"] * logged]


def test_another_commit_warns_unless_the_policy_says_error(warm):
    warm.tool("install")
    commit(warm.checkout)
    assert warm.evaluate("is_cudnn_frontend_available()") is True
    assert "was built from commit" in warm.evaluate(
        "supports().reason", CUDNN_VENDOR_MISMATCH="error"
    )


def test_both_match_checks(user, tmp_path):
    user.link(downloads.frontend("1.28.0"))
    code = """
        import cudnn
        python = failure(lambda: check_cudnn_frontend_vendored_version_match(cudnn))
        python["type"], failure(lambda: check_cudnn_frontend_version_match(cudnn, 12301))["text"]
    """
    kind, text = ask(user, code, cwd=pinned(tmp_path, "1.23.0"))
    assert kind == "VersionMismatchError" and "1.23.1 that C++ was compiled" in text


@pytest.mark.parametrize("stray", ["cudnn.py", "cudnn/__init__.py", "cudnn/data.txt"])
@pytest.mark.parametrize("first", ["", "import cudnn"])
def test_a_stray_cudnn_is_named(user, tmp_path, stray, first):
    if stray.endswith(".py"):
        user.link(downloads.frontend("1.23.0"))
    path = write(tmp_path / "work" / stray, "")
    answers, reason = ask(
        user, f"{first}\ngates(), supports().reason", cwd=tmp_path / "work"
    )
    assert answers == ALL_FALSE
    assert str(path if stray.endswith(".py") else path.parent) in reason


@pytest.mark.parametrize(
    ("stray", "symbols"), [("cuda.py", ["GemmSwigluSm100"]), ("glob.py", [])]
)
def test_a_stray_file_that_shadows_one_of_its_imports_is_named(
    user, tmp_path, stray, symbols
):
    if stray == "glob.py" and sys.version_info >= (3, 13):
        pytest.skip("this file breaks pathlib, before the shim can run")
    user.link(downloads.frontend("1.23.0"))
    path = write(tmp_path / "work" / stray, "")
    assert f"{path} shadows" in ask(
        user, f"supports(symbols={symbols}).reason", cwd=path.parent
    )


@pytest.mark.package_only
def test_a_private_build_for_another_python_is_passed_over(user, tmp_path):
    user.link(downloads.frontend("1.23.0"))
    copy_of("1.23.0", tmp_path / ".cudnn-vendor/cpython-39-x86_64-linux-gnu")
    found = ask(user, "info()", cwd=pinned(tmp_path, "1.23.0"))
    assert found["origin"] == "environment"
    assert (
        "cpython-39-x86_64-linux-gnu is for another Python" in found["passed_over"][0]
    )


@pytest.mark.package_only
def test_a_checkout_built_in_place_is_preferred_while_it_is_current(user, tmp_path):
    user.link(downloads.frontend("1.23.0"))
    checkout = shutil.copytree(MINIATURE, tmp_path / "3rdparty/cudnn-frontend")
    shutil.rmtree(checkout / "python/cudnn")
    module = copy_of("1.23.0", checkout / "python") / f"_compiled_module{SUFFIX}"
    module.touch()
    assert ask(user, "import_cudnn_frontend().__path__", cwd=tmp_path) == [
        str(module.parent)
    ]
    os.utime(module, (1, 1))
    found = ask(user, "info()", cwd=tmp_path)
    assert found["origin"] == "environment" and "is stale" in found["passed_over"][0]


@pytest.mark.package_only
def test_which_pin_applies(user, tmp_path):
    user.link(downloads.frontend("1.23.0"))
    pinned(
        tmp_path, "1.1.0"
    )  # above site-packages, and above the world-writable folder
    pin = "from cudnn_vendor import info\nPIN = (info()['pin'] or {}).get('version')"
    write(user.site / "installed.py", pin)
    write(pinned(tmp_path / "framework", "1.2.0") / "src/owned.py", pin)
    write(tmp_path / "open/loose/loose.py", pin)
    pinned(tmp_path / "open", "1.3.0").chmod(0o777)
    code = "import installed, owned, loose\ninstalled.PIN, owned.PIN, loose.PIN, info()['pin']['version']"
    path = f"{tmp_path}/framework/src:{tmp_path}/open/loose"
    assert ask(user, code, cwd=tmp_path, PYTHONPATH=path) == [
        None,
        "1.2.0",
        None,
        "1.1.0",
    ]
    assert (
        ask(user, code, PYTHONPATH=path, CUDNN_VENDOR_ROOT=tmp_path / "open")
        == ["1.3.0"] * 4
    )


@pytest.mark.parametrize("keep", [30, 4096, 2_000_000])
def test_a_truncated_extension(user, keep):
    module = copy_of("1.23.0", user.site) / f"_compiled_module{SUFFIX}"
    os.truncate(module, keep)
    answers, reason = ask(user, "gates(), supports().reason")
    assert answers == ALL_FALSE and f"{module} is truncated" in reason


@pytest.mark.parametrize("version", ["1.14.1", "1.23.0", "1.35.1"])
def test_libcudnn_without_its_parts(user, version):
    user.link(downloads.frontend(version))
    backend_copy(user.site, "libcudnn.so.9")
    answers, reason = ask(user, "gates(), supports(backend='>=9').reason")
    assert answers == NO_BACKEND and "libcudnn_graph" in reason


@pytest.mark.parametrize("part", ["libcudnn.so.9", "libcudnn_graph.so.9"])
def test_a_truncated_backend(user, part):
    user.link(downloads.frontend("1.23.0"))
    os.truncate(backend_copy(user.site, "libcudnn.so.9", part) / part, 20000)
    assert f"{part} is truncated" in ask(user, "supports(backend='>=9').reason")


@pytest.mark.parametrize("first", ["", "import cudnn"])
def test_a_backend_outside_purelib_is_loaded(user, first):
    user.link(downloads.frontend("1.28.0"))
    code = f"{first}\ncudnn_backend_version()"
    assert ask(user, code, PYTHONPATH=downloads.backend()) == "9.24.0"


@pytest.mark.parametrize("way", ["loaded", "LD_LIBRARY_PATH", "CUDNN_PATH"])
def test_a_backend_that_is_loaded_or_chosen_is_not_displaced(user, way):
    user.link(downloads.frontend("1.23.0"))
    other = downloads.unpacked("nvidia-cudnn-jit-cu13==9.27.0.42") / "nvidia/cudnn_jit"
    first = (
        f"import ctypes; ctypes.CDLL('{other}/lib/libcudnn.so.9')"
        if way == "loaded"
        else ""
    )
    variables = {way: other if way == "CUDNN_PATH" else other / "lib"}
    code = f"{first}\ncudnn_backend_version(), len(info()['backend_paths'])"
    assert ask(user, code, PYTHONPATH=downloads.backend(), **variables) == [
        "9.27.0",
        1,
    ]


def test_a_build_that_needs_a_newer_backend_says_so(user):
    package = copy_of("1.23.0", user.site)
    record = json.loads((MINIATURE.parent / "samples/1/cudnn-vendor.json").read_text())
    record["module"]["cudnn"] = "9.27.0"
    write(package / "cudnn-vendor.json", json.dumps(record))
    old = downloads.unpacked("nvidia-cudnn-jit-cu13==9.21.1.3")
    assert "needs-backend-9.22" in ask(
        user, "supports(backend='>=9').reason", PYTHONPATH=old
    )
    assert ask(user, "gates()", PYTHONPATH=downloads.backend()) == [True] * 5
    code = "bool(supports(without_defects='needs-backend-9.22'))"
    assert ask(user, code, PYTHONPATH=downloads.backend())


@pytest.mark.parametrize(
    ("used", "explicit"), [("13", None), ("12", None), (None, None), ("13", "mine")]
)
def test_with_two_runtimes_the_frontend_is_steered_to_the_one_in_use(
    user, used, explicit
):
    user.link(downloads.frontend("1.28.0"))
    folders = {
        "13": downloads.unpacked("nvidia-cuda-runtime==13.0.96") / "nvidia/cu13/lib",
        "12": downloads.unpacked("nvidia-cuda-runtime-cu12==12.9.79")
        / "nvidia/cuda_runtime/lib",
    }
    code = f"""
        import ctypes, os
        kept = {used} and ctypes.CDLL("libcudart.so.{used}")
        import_cudnn_frontend()
        os.environ.get("CUDNN_FRONTEND_CUDART_LIB_NAME"), len(info()["cuda_runtime_paths"])
    """
    path = ":".join(map(str, folders.values()))
    steered, loaded = ask(
        user, code, LD_LIBRARY_PATH=path, CUDNN_FRONTEND_CUDART_LIB_NAME=explicit
    )
    assert steered == (explicit or (used and f"{folders[used]}/libcudart.so.{used}"))
    assert loaded == bool(used)


@pytest.mark.parametrize(
    "stand_in",
    [
        "None",
        "mock.MagicMock()",
        "types.ModuleType('cudnn')",
        "object()",
        "Hostile()",
        "mock.Mock(__version__='x')",
    ],
)
def test_no_gate_raises_on_a_stand_in(user, stand_in):
    code = f"""
        import sys, types
        from unittest import mock
        class Hostile:
            def __getattribute__(self, name): raise RuntimeError(name)
        sys.modules["cudnn"] = {stand_in}
        answers = gates(), known_defects(), info()["available"], failure()["type"]
        del sys.modules["cudnn"]
        answers
    """
    assert ask(user, code) == [ALL_FALSE, [], False, "FrontendUnavailableError"]


@pytest.mark.parametrize("inside", ["import_cudnn_frontend()", "import cudnn"])
def test_patching_sys_modules_does_not_abort_a_nanobind_build(user, inside):
    user.link(downloads.frontend("1.35.1"))
    code = f"""
        import sys
        from unittest import mock
        with mock.patch.dict(sys.modules):
            {inside}
        is_cudnn_frontend_available(), supports().reason
    """
    available, reason = ask(user, code)
    assert not available and "would abort" in reason


@pytest.mark.parametrize("first", ["", "import cudnn"])
def test_a_submodule_is_safe_to_ask_for_after_sys_modules_was_patched(user, first):
    user.link(downloads.frontend("1.35.1"))
    code = f"""
        import sys
        from unittest import mock
        with mock.patch.dict(sys.modules):
            {first}
            assert supports()
        bool(supports(symbols=["collect_env"])), "cudnn._compiled_module" in sys.modules
    """
    assert ask(user, code) == [False, False]  # The shim puts no module back.


def test_many_threads_get_one_import_and_one_answer(user):
    package = copy_of("1.28.0", user.site)
    with open(package / "graph.py", "a") as file:
        file.write(
            "\nimport builtins, time\nbuiltins.IMPORTS.append(1)\ntime.sleep(0.2)\n"
        )
    code = """
        import builtins, threading
        from concurrent.futures import ThreadPoolExecutor
        builtins.IMPORTS, start = [], threading.Barrier(16)
        def work(number):
            start.wait()
            name = ("wrapper", "graph", "Graph", "datatypes")[number % 4]
            return bool(supports(symbols=[name])), id(import_cudnn_frontend())
        answers = set(ThreadPoolExecutor(16).map(work, range(16)))
        len(answers), answers.pop()[0], len(IMPORTS)
    """
    assert ask(user, code) == [1, True, 1]


def test_a_child_forked_during_the_import_does_not_hang(user):
    package = copy_of("1.23.0", user.site)
    with open(package / "graph.py", "a") as file:
        file.write(
            "\nimport builtins, logging, time\nbuiltins.INSIDE.set()\ntime.sleep(0.5)\n"
        )
    code = """
        import builtins, os, signal, threading
        builtins.INSIDE = threading.Event()
        threading.Thread(target=import_cudnn_frontend).start()
        INSIDE.wait()
        if not (pid := os.fork()):
            signal.alarm(20)
            answers = []
            thread = threading.Thread(target=lambda: answers.append(supports(symbols="Graph")))
            thread.start(), thread.join()
            os._exit(7 if "was forked while" in answers[0].reason else 1)
        os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), is_cudnn_frontend_available()
    """
    assert ask(user, code) == [7, True]


def test_a_gate_in_a_package_that_the_frontend_is_waiting_for_does_not_deadlock(user):
    with open(copy_of("1.23.0", user.site) / "graph.py", "a") as file:
        file.write("\nimport builtins\nbuiltins.INSIDE.set()\nimport plugin\n")
    write(user.site / "plugin.py", "import __main__\nEARLY = __main__.meanwhile()")
    code = """
        import builtins, signal, threading
        signal.alarm(20)
        builtins.INSIDE, thread = threading.Event(), threading.Thread(target=supports)
        def meanwhile():
            thread.start(), INSIDE.wait()
            return supports().reason, info()["available"]
        import plugin
        thread.join()
        *plugin.EARLY, bool(supports())
    """
    reason, *answers = ask(user, code)
    # Python lets whichever thread closes the cycle go on with an unfinished module.
    assert "still being imported" in reason or answers[0]
    assert answers[1]


def test_a_false_answer_does_not_outlive_the_frontends_arrival(user):
    code = f"""
        import sys
        before = gates()
        sys.path.append("{downloads.frontend("1.23.0")}")
        before, gates()
    """
    assert ask(user, code) == [ALL_FALSE, NO_BACKEND]


def test_a_gate_that_waits_for_a_module_that_forks_does_not_deadlock(user):
    with open(copy_of("1.23.0", user.site) / "graph.py", "a") as file:
        file.write("\nimport __main__\n__main__.INSIDE.set()\nimport plugin\n")
    write(user.site / "plugin.py", "import __main__\n__main__.fork_meanwhile()")
    code = """
        import os, signal, threading
        signal.alarm(20)
        INSIDE, answers = threading.Event(), []
        thread = threading.Thread(target=lambda: answers.append(bool(supports())))
        def fork_meanwhile():
            thread.start(), INSIDE.wait()
            os.waitpid(os.fork() or os._exit(0), 0)
        import plugin
        thread.join()
        answers
    """
    assert ask(user, code) == [True]


def test_a_thread_that_waited_for_an_import_that_failed_gets_false(user):
    failing = "import __main__, time\n__main__.INSIDE.set()\ntime.sleep(0.3)\n1 / 0\n"
    write(user.site / "cudnn/__init__.py", f"__version__ = '1.23.0'\n{failing}")
    code = """
        import threading
        INSIDE = threading.Event()
        threading.Thread(target=supports).start()
        INSIDE.wait()
        gates()
    """
    assert ask(user, code) == ALL_FALSE


def test_a_first_gate_at_shutdown_does_not_raise(user):
    code = """
import os, sys, cudnn_vendor
class Late:
    def __del__(self, gate=cudnn_vendor.Frontend().supports, write=os.write):
        write(1, b"%d" % bool(gate()))
late = Late()
"""
    done = run(user.python, "-c", code, cwd=user.folder)
    assert (done.stdout, done.stderr) == ("0", "")


def test_any_mapping_and_any_set_will_do(user):
    user.link(downloads.frontend("1.23.0"))
    code = """
        from types import MappingProxyType
        bool(supports(symbols={"Graph"}, parameters=MappingProxyType({"Graph": {"handle"}})))
    """
    assert ask(user, code) is True


@pytest.mark.package_only
def test_a_pin_that_anyone_can_write_is_not_ignored_in_silence(user, tmp_path):
    write(pinned(tmp_path / "open", "1.3.0") / "cudnn-frontend.lock", "").parent.chmod(
        0o777
    )
    code = "import cudnn_vendor; print(cudnn_vendor.info()['pin'])"
    done = run(user.python, "-c", code, cwd=tmp_path / "open")
    assert done.stdout == "None\n" and done.stderr.count("chmod o-w") == 1


@pytest.mark.parametrize(("release", "flag"), [(True, "--prebuilt"), (False, "--init")])
@pytest.mark.package_only
def test_the_remedy_for_an_empty_checkout_suits_the_lock(user, tmp_path, release, flag):
    lock = json.loads((MINIATURE.parent / "samples/1/cudnn-frontend.lock").read_text())
    write(tmp_path / "cudnn-frontend.lock", json.dumps({**lock, "release": release}))
    assert f"install {flag} " in ask(user, "supports().reason", cwd=tmp_path)


def test_a_gate_called_during_the_import_does_not_spoil_the_answer(user):
    with open(copy_of("1.23.0", user.site) / "graph.py", "a") as file:
        file.write(
            "\nimport cudnn_vendor\nEARLY = bool(cudnn_vendor.Frontend().supports())\n"
        )
    assert ask(user, "import sys\ngates(), sys.modules['cudnn.graph'].EARLY") == [
        NO_BACKEND,
        False,
    ]


@pytest.mark.package_only
def test_without_tomli_python_3_10_is_told_to_add_it(tmp_path, user):
    root = write(
        tmp_path / "project/pyproject.toml", "[tool.cudnn-vendor]\njobs = 1\n"
    ).parent
    code = (
        "import sys, cudnn_vendor\n"
        "sys.version_info, sys.modules['tomli'] = (3, 10), None\n"
        "cudnn_vendor.supports().reason"
    )
    assert f"needs `tomli` to read {root}/pyproject.toml" in user.evaluate(
        code, cwd=root
    )


@pytest.mark.parametrize("slip", ["91200", "9.12", "'9.12'", "'91200'"])
def test_a_version_in_a_specifiers_place_is_pointed_out(user, slip):
    assert 'such as ">=9.12"' in ask(user, f"supports(backend={slip}).reason")
