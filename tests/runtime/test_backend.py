"""Backend gates, on NVIDIA's wheels."""

import pytest

import downloads
from cudnn_vendor.testing import fake_frontend

FRONTEND = "nvidia-cudnn-frontend==1.23.0"
OLDEST = "nvidia-cudnn-cu12==9.1.0.70"
REASON = "import cudnn_vendor\ncudnn_vendor.supports(backend='>=9').reason"

FOUR_NUMBERS = {
    "==9.24.0.43": True,
    "!=9.24.0.43": False,
    ">=9.24.0.43": True,
    ">9.24.0.43": False,
    "<9.24.0.43": False,
    "==9.24.0": True,
    ">9.24.0": False,
    "<=9.24.0": True,
    ">=9.12,!=9.24.0.43": False,
    "==9.20.0.48": False,
}


def test_a_fourth_number_is_compared_with_the_wheels(user):
    user.link(downloads.frontend("1.23.0")).link(downloads.backend())
    expected = FOUR_NUMBERS | {"==9.24.0.44": False, ">9.24.0.42": True}
    code = f"""
        from cudnn_vendor import *
        answers = {{text: bool(supports(backend=text)) for text in {list(expected)}}}
        answers, [cudnn_backend_version_at_least(v) for v in ("9.24.0.43", "9.24.0.44")]
    """
    assert user.evaluate(code) == [expected, [True, False]]


def test_a_backend_from_no_wheel_has_the_fourth_number_that_is_asked_for(shim):
    with fake_frontend(backend="9.24.0"):
        answers = {text: bool(shim.supports(backend=text)) for text in FOUR_NUMBERS}
    assert answers == FOUR_NUMBERS


@pytest.mark.parametrize(
    ("backend", "part"),
    [(OLDEST, "heuristic"), (downloads.CUDA_12[0], "engines_precompiled")],
)
def test_an_old_backend_needs_each_of_its_parts(user, backend, part):
    downloads.lay_out(user.site, FRONTEND, backend, downloads.CUDA_12[1])
    assert user.evaluate(REASON) == ""
    (user.site / f"nvidia/cudnn/lib/libcudnn_{part}.so.9").unlink()
    assert f"libcudnn_{part}.so.9" in user.evaluate(REASON)


def test_a_gate_turns_true_once_cublas_is_loaded(user):
    downloads.lay_out(user.site, FRONTEND, downloads.BACKEND)
    cublas = downloads.unpacked(downloads.CUBLAS) / "nvidia/cu13/lib/libcublasLt.so.13"
    code = f"""
        import ctypes
        from cudnn_vendor import *
        before = supports(backend=">=9").reason, cudnn_backend_version_at_least("9")
        ctypes.CDLL("{cublas}")
        *before, bool(supports(backend=">=9")), cudnn_backend_version_at_least("9")
    """
    reason, *answers = user.evaluate(code)
    assert "libcublasLt.so.13" in reason and answers == [False, True, True]


def test_a_gate_turns_true_once_a_backend_is_installed(user):
    user.link(downloads.frontend("1.28.0"))
    code = f"""
        import os
        from cudnn_vendor import *
        before = cudnn_backend_version_at_least("9")
        os.symlink("{downloads.backend()}/nvidia", "{user.site}/nvidia")
        before, cudnn_backend_version_at_least("9")
    """
    assert user.evaluate(code) == [False, True]
