"""A `Frontend`'s gates under torch.compile."""

import pytest

from cudnn_vendor.testing import fake_frontend

pytestmark = pytest.mark.torch
frontend = None


def gated(x):
    if frontend.is_cudnn_frontend_available():
        x = x + 1
    if frontend.cudnn_frontend_version_at_least("1.23"):
        x = x + 10
    if frontend.cudnn_backend_version_at_least("9.12"):
        x = x + 100
    if frontend.supports(
        frontend=[">=1.23"], symbols=["Graph"], parameters={"Graph": ["a"]}
    ):
        x = x + 1000
    verdict = frontend.supports(backend=">=99")
    if not verdict and verdict.reason:
        x = x + 10000
    if (step := frontend.get_symbol("step", None)) is not None:
        x = step(x)
    return x


@pytest.mark.parametrize(
    ("version", "expected"), [("1.23.0", 111111), ("1.22.0", 110101), (None, 10000)]
)
@pytest.mark.parametrize("asked_before", [False, True])
def test_no_graph_break(shim, monkeypatch, version, expected, asked_before):
    import torch

    monkeypatch.setitem(globals(), "frontend", shim.Frontend(__file__))
    torch.compiler.reset()
    with fake_frontend(
        version, symbols={"Graph": lambda a: None, "step": lambda x: x + 100000}
    ):
        if asked_before:
            gated(0)
        assert (
            torch.compile(gated, fullgraph=True, backend="eager")(torch.zeros(1)).item()
            == expected
        )


@pytest.mark.parametrize("shim_in_function", [False, True])
def test_an_integer_version_may_vary(shim, shim_in_function):
    import torch

    kept = shim.Frontend(__file__)

    def step(x, version):
        asked = shim.Frontend(__file__) if shim_in_function else kept
        return x + 1 if asked.cudnn_backend_version_at_least(version) else x

    torch.compiler.reset()
    compiled = torch.compile(step, fullgraph=True, backend="eager")
    with fake_frontend(backend="9.12.0"):
        versions = (91100, 91200, 91300, 90000)
        assert [compiled(torch.zeros(1), v).item() for v in versions] == [1, 1, 0, 1]


def test_the_functions_of_the_one_file_cause_no_graph_break(one_file):
    import torch

    def step(x):
        if one_file.supports(frontend=">=1.23"):
            return one_file.require(symbols=["step"]).step(x)
        return x

    torch.compiler.reset()
    with fake_frontend(symbols={"step": lambda x: x + 1}):
        assert torch.compile(step, fullgraph=True, backend="eager")(torch.zeros(1)) == 1
