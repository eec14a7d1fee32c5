"""Each release's table, beside what a user's code really gets from that release."""

import json
import os
import random
import sys
from pathlib import Path
from unittest import mock

import pytest

import downloads
from cudnn_vendor_build._analysis import api_changes, api_tables
from cudnn_vendor_build._analysis.symbols import Absent, Symbol, Unknown
from cudnn_vendor_build._context import Context
from projects import environment, run, settings_at

pytestmark = pytest.mark.slow

RELEASES = (
    *("1.23.0", "1.24.0", "1.24.1", "1.25.0", "1.26.0", "1.27.0", "1.28.0", "1.29.0"),
    *("1.29.1", "1.30.0", "1.31.0", "1.32.0", "1.33.0", "1.34.0", "1.35.0", "1.35.1"),
)
# Each of these was once read wrongly, or comes or goes in a way of its own.
ALWAYS_ASKED = (
    "cudnn.causal_conv1d_forward",
    "cudnn.data_type.FP8_E5M3",
    "cudnn.experimental.ops.moe_grouped_matmul",
    "cudnn.grouped_gemm",
    "cudnn.grouped_gemm_quant_wrapper_sm100",
    "cudnn.pygraph.get_engine_count",
    "cudnn.pygraph.rope",
    "cudnn.pygraph.scaled_dot_product_flash_attention",
    "cudnn.pygraph.sdpa",
)


@pytest.fixture
def table_of(shared):
    """Make a release's table as a command does, in a cache that these tests share."""
    context = Context(settings_at(shared("tables", lambda folder: None)))

    def table_of(version):
        downloads.frontend_wheel(version)
        with mock.patch.dict(os.environ, environment(), clear=True):
            return api_tables.of_release(context, version)

    return table_of


@pytest.fixture
def old_and_new_names(shared, table_of):
    """The public names of an old and a new release. Each release lacks some."""

    def fill(folder):
        tables = map(table_of, ("1.26.0", "1.35.1"))
        names = [list(api_changes.public_names(table)) for table in tables]
        (folder / "names.json").write_text(json.dumps(names))

    return json.loads((shared("public-names", fill) / "names.json").read_text())


def really_looked_up(version, names, folder):
    """Return what a release answers for some names, and for a sample of its own."""
    file = folder / "look-ups.json"
    question = {"seed": version, "names": names, "modules": 6, "names_of_each": 30}
    file.write_text(json.dumps(question))
    bytecode = f"pycache_prefix={downloads.STORE / 'bytecode'}"
    program = Path(__file__).with_name("real_look_ups.py")
    run(
        sys.executable, "-I", "-X", bytecode, program, downloads.frontend(version), file
    )
    return json.loads(file.read_text())


def disagreement(table, name, truth):
    found = table.look_up(name)
    if truth["is_module"] not in (None, table.can_import(name)):
        return f"whether it can be imported is {truth['is_module']}"
    if isinstance(found, Absent) and truth["is_there"]:
        return "it is there"
    if not isinstance(found, Symbol):
        return None
    if not truth["is_there"]:
        return "it is not there"
    if truth["keywords"] is None:
        return None
    real = set(truth["keywords"]) - {"self", "cls"}
    if refused := [word for word in real if found.takes(word) is False]:
        return f"it takes {refused}"
    named = {word for signature in found.signatures for word in signature.keywords}
    if invented := named - real - {"self", "cls"}:
        return f"it does not take {invented}"
    return None


@pytest.mark.parametrize("version", RELEASES)
def test_a_sample_of_names_is_really_looked_up(
    version, table_of, old_and_new_names, tmp_path
):
    chance = random.Random(version)
    names = [name for pool in old_and_new_names for name in chance.sample(pool, 40)]
    answers = really_looked_up(version, [*ALWAYS_ASKED, *names], tmp_path)
    # Some kernels do not import around the stand-ins for their requirements.
    truths = {name: each for name, each in answers.items() if "failure" not in each}
    table = table_of(version)

    verdicts = {name: disagreement(table, name, truths[name]) for name in truths}
    assert {name: verdict for name, verdict in verdicts.items() if verdict} == {}

    decided = [name for name in truths if not isinstance(table.look_up(name), Unknown)]
    assert len(decided) >= 0.85 * len(answers) > 100
    assert set(ALWAYS_ASKED) <= set(decided)
    assert {truths[name]["is_there"] for name in decided} == {True, False}


@pytest.mark.parametrize(
    ("name", "keyword", "lacking", "having"),
    [
        ("cudnn.grouped_gemm_quant_wrapper_sm100", "d_tensor", "1.25.0", "1.26.0"),
        ("cudnn.pygraph.tensor", "ragged_offset_multiplier", "1.23.0", "1.35.1"),
        ("cudnn.pygraph.sdpa", "cu_seq_len_q", "1.23.0", "1.35.1"),
    ],
)
def test_a_keyword_that_came_later_is_refused_before(
    table_of, name, keyword, lacking, having
):
    assert table_of(lacking).look_up(name).takes(keyword) is False
    assert table_of(having).look_up(name).takes(keyword) is True


# Given too many arguments, each method that a loop made names those that it takes.
ASK_FOR_POSITIONS = r"""
import json, os, re, sys
sys.path.insert(0, sys.argv[1])
import cudnn

positions = {}
for name, method in vars(cudnn.pygraph).items():
    if getattr(method, "__closure__", None) and method.__code__.co_name == "builder":
        try:
            method(cudnn.pygraph(), *[None] * 99)
        except TypeError as error:
            positions[name] = re.findall(r"'(\w+)'", str(error))
print(json.dumps(positions), flush=True)
os._exit(0)
"""


@pytest.mark.parametrize("version", ["1.27.0", "1.35.1"])
def test_the_graphs_methods_have_the_positions_that_they_really_take(version, table_of):
    program = (sys.executable, "-I", "-B", "-c", ASK_FOR_POSITIONS)
    real = json.loads(run(*program, downloads.frontend(version)).stdout)
    assert real["block_scale_quantize"][:3] == ["input", "group_offset", "block_size"]
    assert real["sdpa"] == ["q", "k", "v"]

    table = table_of(version)
    for name, positions in real.items():
        signatures = table.look_up(f"cudnn.pygraph.{name}").signatures
        assert signatures, name
        for signature in signatures:
            # A method with no compiled twin is left with its `*args`.
            assert signature.takes_args or signature.positional == positions, name
    assert not table.look_up("cudnn.pygraph.sdpa").signatures[0].takes_args
