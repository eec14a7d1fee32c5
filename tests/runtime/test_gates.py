"""Gates as real call sites write them."""

import pytest

import downloads
from cudnn_vendor._defects import defects_of
from cudnn_vendor._records import Build
from cudnn_vendor.testing import fake_frontend
from projects import REPOSITORY, run


@pytest.mark.parametrize(
    ("specifier", "answer"),
    [
        ("<91400", True),
        ("< 91200", False),
        (">=91200,<100000", True),
        ("!=91200", False),
        (">8907", True),
        (["<90000", "==91200"], True),
    ],
)
def test_cudnns_integers_in_specifiers(shim, specifier, answer):
    with fake_frontend(backend="9.12.0"):
        verdict = shim.supports(backend=specifier)
        assert bool(verdict) is answer and "malformed" not in verdict.reason


def test_cudnn_8_has_four_digits(shim):
    with fake_frontend(backend="8.9.7"):
        assert shim.supports(backend="==8907")
        assert [shim.cudnn_backend_version_at_least(v) for v in (8907, 8908)] == [
            True,
            False,
        ]


class Compiled:
    """Like a function of pybind11 or nanobind, it has only a docstring."""

    __name__ = "run"

    def __init__(self, text):
        self.__doc__ = text


@pytest.mark.parametrize(
    ("text", "wanted", "answer"),
    [
        (
            "run(self: G, a: Tuple[int, b] = (1, c), *, d: str = 'x, e: 1') -> None",
            ["a", "d"],
            True,
        ),
        *(
            (
                "run(a: Tuple[int, b] = (1, c), d: str = 'x, e: 1') -> None",
                [name],
                False,
            )
            for name in "bce"
        ),
        ("run(a: E = <E.X: 0>, b=3) -> int\n\nAbout c: more", ["a", "b"], True),
        ("run(a: int, **kwargs) -> int", ["kwargs"], False),
        (
            "run(*args, **kwargs)\nOverloaded function.\n\n1. run(a: int) -> int\n\n2. run(b: int) -> int",
            ["b"],
            True,
        ),
        ("run(a: int) -> int\nrun(b: int) -> int", ["a", "b"], False),
        ("Takes a: a number", ["a"], False),
    ],
)
def test_parameters_from_a_docstring(shim, text, wanted, answer):
    with fake_frontend(symbols={"run": Compiled(text)}):
        assert bool(shim.supports(parameters={"run": wanted})) is answer


def test_kwargs_alone_proves_nothing(shim):
    with fake_frontend(symbols={"pygraph.sdpa": lambda **kwargs: None}):
        assert "**kwargs" in shim.supports(parameters={"pygraph.sdpa": ["q"]}).reason


@pytest.mark.parametrize("version", ["1.23.0", "1.35.1"])
def test_parameters_of_the_real_sdpa(user, version):
    code = """
        from cudnn_vendor import supports
        asked = [("pygraph.sdpa", "sink_token"), ("pygraph.sdpa_backward", "dO"), ("pygraph", "sm_count")]
        [[bool(supports(parameters={name: [each]})) for each in (real, "made_up")] for name, real in asked]
    """
    assert user.link(downloads.frontend(version)).evaluate(code) == [[True, False]] * 3


def test_a_newer_frontend_proves_each_parameter_that_an_operation_took_before(user):
    methods = """
        import re, cudnn
        texts = {name: getattr(cudnn.pygraph, name).__doc__ or "" for name in vars(cudnn.pygraph)}
        lines = {name: "".join(re.findall(r"\\(self: .*", text)) for name, text in texts.items()}
        listed = {name: re.findall(r", (\\w+): ", line) for name, line in lines.items()}
        {f"pygraph.{name}": names for name, names in listed.items() if "name" in names}
    """
    taken = user.evaluate(methods, PYTHONPATH=downloads.frontend("1.23.0"))
    assert len(taken) > 60 and "padding" in taken["pygraph.conv_fprop"]
    for name in ("tensor_like", "_make_tensor", "scaled_dot_product_flash_attention"):
        taken = {
            key: value for key, value in taken.items() if name not in key
        }  # changed or gone
    taken["pygraph.rmsnorm"].append("adaptive")  # these have no compiled parameter
    taken["pygraph.sdpa"].append("softmax_precision")
    taken["pygraph.execute_plan_at_index"] = ["override_uids"]
    code = f"""
        from cudnn_vendor import supports
        taken, ask = {taken}, lambda name, each: supports(parameters={{name: each}})
        lost = [ask(*each).reason for each in taken.items() if not ask(*each)]
        lost, [name for name in taken for each in ("made_up", "Stats", "inv_var") if ask(name, each)]
    """
    assert user.evaluate(code, PYTHONPATH=downloads.frontend("1.35.1")) == [[], []]


def test_a_backend_whose_files_are_gone_gets_a_command_that_repairs_it(user):
    (
        user.link(downloads.frontend("1.23.0")).site
        / "nvidia_cudnn_cu12-9.20.0.48.dist-info"
    ).mkdir()
    reason = user.evaluate(
        "import cudnn_vendor\ncudnn_vendor.supports(backend='>=9').reason"
    )
    assert "--force-reinstall --no-deps 'nvidia-cudnn-cu12==9.20.0.48'" in reason


def test_the_names_of_transformer_engines_draft(shim):
    with fake_frontend("1.28.0") as other, fake_frontend("1.23.0") as cudnn:
        assert str(shim.cudnn_frontend_version(other)) == "1.28.0"
        assert shim.check_cudnn_frontend_version_match(cudnn, 12300) == 12300
        with pytest.raises(RuntimeError, match=r"Python/C\+\+ version mismatch"):
            shim.check_cudnn_frontend_version_match(cudnn, 12800)


@pytest.mark.parametrize(
    ("version", "backend", "has_it"),
    [
        ("1.23.0", "9.19.0", True),
        ("1.35.1", "9.20.0", True),
        ("1.35.1", "9.21.0", False),
        ("1.22.1", "9.19.0", False),
        ("1.35.1", None, False),
    ],
)
def test_the_override_shape_defect_depends_on_the_backend(
    shim, version, backend, has_it
):
    name = "override-shape-needs-9.21"
    with fake_frontend(version, backend=backend):
        assert bool(shim.supports(without_defects=name)) is not has_it
        assert (name in [each["id"] for each in shim.known_defects()]) is has_it
        assert (name in shim.info()["known_defects"]) is has_it


def test_older_headers_avoid_the_override_shape_defect():
    for headers, has_it in (("9.19.1", False), ("9.21.1", True)):
        defects = defects_of(Build("1.23.0", cudnn_headers=headers), "9.19.0")
        assert ("override-shape-needs-9.21" in [each.id for each in defects]) is has_it


@pytest.mark.package_only
@pytest.mark.parametrize(
    ("name", "version", "backend", "has_it"),
    [
        ("backward-needs-9.22", "1.23.0", "9.20.0.48", False),
        ("backward-needs-9.22", "1.25.0", "9.20.0.48", True),
        ("backward-needs-9.22", "1.25.0", "9.24.0.43", False),
        ("backward-needs-9.22", "1.28.0", "9.20.0.48", False),
        ("stats-layout-refused", "1.25.0", "9.24.0.43", False),
        ("stats-layout-refused", "1.28.0", "9.24.0.43", True),
        ("stats-layout-refused", "1.29.0", "9.24.0.43", False),
    ],
)
def test_a_regression_is_listed_where_it_shows(user, name, version, backend, has_it):
    user.link(downloads.frontend(version)).link(
        downloads.backend(f"nvidia-cudnn-cu13=={backend}")
    )
    done = run(user.python, REPOSITORY / "tests/regressions.py", name, code=None)
    free = user.evaluate(
        f"import cudnn_vendor\nbool(cudnn_vendor.supports(without_defects={name!r}))"
    )
    assert (done.returncode != 0, not free) == (has_it, has_it), done.output
