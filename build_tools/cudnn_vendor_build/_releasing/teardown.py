"""Test headers for the use-after-free at exit, with a small program under AddressSanitizer."""

from pathlib import Path

from .._checks.findings import Finding, not_run, ok, problem
from .._compiling import build_failures, compiler, download_headers
from .._context import Context
from .._formats.wheel_reader import Wheel
from .._pin import resolve, trees
from .._project import frontend_headers
from .._system import disk, process, report
from .._system.errors import ToolchainError

_PROGRAM = Path(__file__).parent / "data" / "teardown.cpp"
_TOPIC = "teardown"
_SANITIZER = (
    "It needs a compiler with AddressSanitizer (libasan), on a kernel that it supports."
)


def run(context: Context, path: Path | None) -> Finding:
    """Test the headers of a wheel or a wheelhouse; with no path, the pinned and patched ones."""
    if path is None:
        include = frontend_headers.files(context, resolve.resolve(context))
    else:
        wheel = (
            next(path.glob("nvidia_cudnn_frontend-*.whl")) if path.is_dir() else path
        )
        include = trees.of_wheel(Wheel(wheel)).only(trees.is_header)
    try:
        with report.step("Testing the headers under AddressSanitizer"):
            result = _compile_and_run(context, include)
    except ToolchainError as error:
        return not_run(_TOPIC, f"could not run: {error.cause}", error.remedy)
    if "AddressSanitizer: heap-use-after-free" in result.text:
        return problem(
            _TOPIC,
            "get_cuda_symbol() uses freed memory when a static's destructor calls it at exit",
            "Upgrade to 1.32.0 or later, or carry a patch that never destroys its map and mutex. "
            "Before 1.31.0, only your own C++ can make such a call.",
        )
    if result.code == 0 and "teardown completed" in result.text:
        return ok(_TOPIC, "get_cuda_symbol() is safe to call at exit")
    ending = f"the program {result.ending()}:{result.tail()}"
    return not_run(_TOPIC, f"could not run: {ending}", _SANITIZER)


def _compile_and_run(context: Context, include: trees.Files) -> process.Result:
    cache, cxx = context.cache, compiler.find()
    folders = download_headers.folders(context, "1.31.0", None)  # any will do
    options = [
        "-std=c++17",
        "-w",
        "-fsanitize=address",
        *(f"-I{f}" for f in ("include", *folders)),
    ]
    with cache.scratch() as scratch:
        disk.write_tree(scratch, include)
        result = process.run(
            [*cxx.command, *options, _PROGRAM, "-oprobe", "-ldl"], cwd=scratch
        )
        if result.code:
            shown = build_failures.excerpt(result.text)
            raise ToolchainError(
                f"the test program did not compile:{shown}", _SANITIZER
            )
        # Leaking the map is the fix, and the user's own options could hide the report.
        env = process.environment(
            ASAN_OPTIONS="detect_leaks=0",
            LD_PRELOAD=None,
            CUDNN_FRONTEND_CUDART_LIB_NAME=None,
        )
        return process.run([scratch / "probe"], env=env, seconds=60)
