"""The CuTe DSL, with small stand-ins for its wheels."""

import pytest

import downloads
from projects import run, tiny_wheel, write

DSL = "nvidia-cutlass-dsl"
SHARED = "nvidia_cutlass_dsl/ir.py"


@pytest.fixture
def host(by_version, tmp_path):
    """A project that asks for the extra of 1.25.0, which needs DSL 4.5.0."""
    downloads.frontend_wheel("1.25.0")
    wheels = tmp_path / "wheels"
    wheels.mkdir()
    for version in ("4.4.1", "4.5.0"):
        needs = [
            f"{DSL}-libs-base=={version}",
            f'{DSL}-libs-cu13=={version}; extra == "cu13"',
        ]
        tiny_wheel(wheels, DSL, version, needs, extras=["cu13"])
        for name in ("base", "cu13"):
            tiny_wheel(
                wheels, f"{DSL}-libs-{name}", version, files={SHARED: name.encode()}
            )
    for name in ("cuda-python", "torch", "apache-tvm-ffi", "torch-c-dlpack-ext"):
        tiny_wheel(wheels, name, "99")
    by_version.configure(version="1.25.0")
    write(
        by_version.root / "requirements.txt", "nvidia-cudnn-frontend[cutedsl]==1.25.0\n"
    )
    return by_version.finding_wheels_in(wheels)


def pip(host, *arguments):
    host.venv.pip("install", *arguments, env=host.env())


def test_a_wrong_version_is_named_and_install_honours_the_extra(host):
    host.tool("install", "--no-deps")
    pip(host, f"{DSL}==4.4.1")
    for command in ("check", "doctor"):
        said = host.tool(command, code=1).stdout
        assert f"needs {DSL}[cu13]==4.5.0, and 4.4.1 is installed" in said
    assert "4.4.1 does not satisfy ==4.5.0" in host.evaluate(
        "supports(dsl=True).reason"
    )
    assert host.json("install")["changed"] is True
    host.tool("check")
    assert host.evaluate("bool(supports(dsl=True))")
    assert (host.venv.site / SHARED).read_text() == "cu13"


def test_an_extra_that_the_project_does_not_ask_for_is_a_note(host):
    write(host.root / "requirements.txt", "# nvidia-cudnn-frontend[cutedsl]\n")
    pip(host, f"{DSL}==4.4.1")
    host.tool("install")
    assert "==4.5.0, and 4.4.1 is installed" in host.tool("check").stdout


def test_overwritten_files_are_found_with_the_command_that_repairs_them(host):
    host.tool("install")
    pip(host, "--force-reinstall", "--no-deps", f"{DSL}-libs-base==4.5.0")
    assert "has overwritten 1 files" in host.tool("install").stderr
    assert "has overwritten 1 files" in host.tool("doctor", code=1).stdout
    (found,) = [
        it for it in host.json("check", code=1)["findings"] if it["status"] == "problem"
    ]
    run("bash", "-c", found["remedy"].split("`")[1], env=host.env())
    assert (host.venv.site / SHARED).read_text() == "cu13"
    host.tool("check")


@pytest.mark.parametrize("can_be_had", [True, False])
def test_our_own_repair_keeps_an_edit_and_does_not_fail_in_silence(host, can_be_had):
    files = {SHARED: b"cu13", "nvidia_cutlass_dsl/own.py": b""}
    wheel = tiny_wheel(host.base / "wheels", f"{DSL}-libs-cu13", "4.5.0", files=files)
    pip(host, wheel)
    write(host.venv.site / "nvidia_cutlass_dsl/own.py", "# mine")
    if can_be_had:
        host.tool("install")
        assert (host.venv.site / SHARED).read_text() == "cu13"
        (kept,) = host.venv.site.glob("cudnn-vendor-kept/*/*/*")
    else:
        wheel.unlink()
        assert "could not be installed again" in host.tool("install", code=6).stderr
        kept = host.venv.site / "nvidia_cutlass_dsl/own.py"
    assert kept.read_text() == "# mine"


@pytest.mark.parametrize(
    ("frontend", "installed", "asked", "reason"),
    [
        ("1.35.1", None, True, f"Run `pip install '{DSL}>=4.8.0'`"),
        ("1.35.1", "4.7.0", True, "4.7.0 does not satisfy >=4.8.0"),
        ("1.35.1", "4.8.0", True, ""),
        ("1.35.1", "4.8.0", ">=4.9", "does not satisfy >=4.9"),
        ("1.23.0", "4.4.1", True, ""),
        ("1.23.0", "4.5.0", ["<4.4", "==4.5.*"], ""),
        ("1.23.0", None, False, ""),
        ("1.23.0", "4.4.1", "4.4", "malformed"),
    ],
)
def test_the_gate(user, frontend, installed, asked, reason):
    user.link(downloads.frontend(frontend))
    if installed:
        describe(user.site, "", installed)
    code = f"""
        from cudnn_vendor import *
        try: raised = require(dsl={asked!r}) and ""
        except FrontendUnavailableError as error: raised = str(error)
        supports(dsl={asked!r}).reason, raised
    """
    said, raised = user.evaluate(code)
    assert reason in said and bool(said) == bool(reason) and raised == said


def describe(site, suffix, version, *requires):
    """Write the metadata of one of the DSL's distributions."""
    name = f"nvidia-cutlass-dsl{suffix}"
    lines = [f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Dist: nvidia-cutlass-dsl{each}" for each in requires]
    folder = site / f"{name.replace('-', '_')}-{version}.dist-info"
    write(folder / "METADATA", "\n".join(["Metadata-Version: 2.1", *lines, ""]))


def describe_4_8_0(site, **versions):
    """Describe DSL 4.8.0, beside these versions of the distributions that hold its code."""
    cu13 = '-libs-cu13==4.8.0; extra == "cu13"'
    describe(site, "", "4.8.0", "-libs-base==4.8.0", "-libs-cu12==4.8.0", cu13)
    for name, version in versions.items():
        needs_core = name == "base" and version == "4.8.0"
        requires = ["-libs-core==4.8.0"] if needs_core else []
        describe(site, f"-libs-{name}", version, *requires)


WHOLE = {"base": "4.8.0", "core": "4.8.0", "cu12": "4.8.0"}


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (WHOLE, ""),
        ({"base": "4.8.0", "core": "4.8.0", "cu13": "4.8.0"}, ""),
        ({}, "libs-base==4.8.0, which is not installed"),
        (
            {"base": "4.6.2", "cu12": "4.6.2"},
            "libs-base==4.8.0, and 4.6.2 is installed",
        ),
        (WHOLE | {"cu13": "4.6.2"}, "libs-cu13==4.8.0, and 4.6.2 is installed"),
        ({"base": "4.8.0", "cu12": "4.8.0"}, "libs-core==4.8.0, which is not"),
        ({"base": "4.8.0", "core": "4.8.0"}, "libs-cu12==4.8.0, which is not"),
    ],
)
def test_the_gate_looks_at_the_distributions_that_hold_the_code(user, code, reason):
    describe_4_8_0(user.link(downloads.frontend("1.23.0")).site, **code)
    (user.site / "nvidia_cutlass_dsl-4.4.1.dist-info").mkdir()  # left by an upgrade
    said = user.evaluate(
        "import cudnn_vendor\ncudnn_vendor.supports(dsl='>=4.8').reason"
    )
    assert reason in said and bool(said) == bool(reason)


def test_doctor_names_the_distributions_that_disagree(by_version):
    by_version.tool("install")
    describe_4_8_0(by_version.venv.site, base="4.6.2", cu13="4.6.2")
    said = by_version.tool("doctor", code=1).stdout
    assert "needs nvidia-cutlass-dsl-libs-base==4.8.0, and 4.6.2 is installed" in said
    assert "install 'nvidia-cutlass-dsl[cu13]==4.8.0'" in said
