"""Test headers for the use-after-free at exit, by a program under AddressSanitizer."""

from pathlib import Path

from .._checks.findings import Finding, not_run, ok, problem
from .._compiling import build_failures, compiler, download_headers
from .._context import Context
from .._formats.wheel_reader import Wheel
from .._pin import resolve, trees
from .._project import frontend_headers
from .._system import disk, process, report
from .._system.errors import ToolchainError
from .wheelhouse import FRONTEND_PREFIX

_PROGRAM = Path(__file__).parent / "data" / "teardown.cpp"
_TOPIC = "teardown"
_NEEDS_SANITIZER = (
    "It needs a compiler with AddressSanitizer (libasan), on a kernel that it supports."
)
# Any cuDNN headers will do for the program, so it takes those of this frontend.
_ANY_FRONTEND = "1.31.0"


def run(context: Context, path: Path | None) -> Finding:
    """Test the headers of a wheel or a wheelhouse, or with no path the pinned ones."""
    headers = _headers_to_test(context, path)
    try:
        with report.step("Testing the headers under AddressSanitizer"):
            result = _compile_and_run(context, headers)
    except ToolchainError as error:
        return not_run(_TOPIC, f"could not run: {error.cause}", error.remedy)
    return _finding_of(result)


def _headers_to_test(context: Context, path: Path | None) -> trees.FileContents:
    if path is None:
        return frontend_headers.files(context, resolve.resolve(context))
    if path.is_dir():
        path = next(path.glob(f"{FRONTEND_PREFIX}*.whl"))
    return trees.of_wheel(Wheel(path)).only(trees.is_header)


def _compile_and_run(context: Context, headers: trees.FileContents) -> process.Result:
    command = _compile_command(context)
    with context.cache.scratch() as scratch:
        disk.write_tree(scratch, headers)
        compiled = process.run(command, cwd=scratch)
        if compiled.code:
            excerpt = build_failures.excerpt(compiled.text)
            cause = f"the test program did not compile:{excerpt}"
            raise ToolchainError(cause, _NEEDS_SANITIZER)

        # Leaking the map is the fix, and the user's own options could hide the report.
        env = process.environment(
            ASAN_OPTIONS="detect_leaks=0",
            LD_PRELOAD=None,
            CUDNN_FRONTEND_CUDART_LIB_NAME=None,
        )
        return process.run([scratch / "probe"], env=env, seconds=60)


def _compile_command(context: Context) -> list[str]:
    """Return the command that makes `probe`, in a folder that holds include/."""
    command = [*compiler.find().command, "-std=c++17", "-w", "-fsanitize=address"]
    folders = download_headers.folders(context, _ANY_FRONTEND, None)
    command += [f"-I{folder}" for folder in ("include", *folders)]
    return [*command, str(_PROGRAM), "-oprobe", "-ldl"]


def _finding_of(result: process.Result) -> Finding:
    if "AddressSanitizer: heap-use-after-free" in result.text:
        return problem(
            _TOPIC,
            "get_cuda_symbol() uses freed memory "
            "when a static's destructor calls it at exit",
            "Upgrade to 1.32.0 or later, or carry a patch that never destroys its map "
            "and mutex. Before 1.31.0, only your own C++ can make such a call.",
        )
    if result.code == 0 and "teardown completed" in result.text:
        return ok(_TOPIC, "get_cuda_symbol() is safe to call at exit")
    text = f"could not run: the program {result.ending()}:{result.tail()}"
    return not_run(_TOPIC, text, _NEEDS_SANITIZER)
