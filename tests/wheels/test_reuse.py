"""A module is reused unless something that its build reads has changed."""

import json
import shutil

import pytest

import shown_output
from cudnn_vendor_build._compiling import module_source
from cudnn_vendor_build._context import Context
from cudnn_vendor_build._pin import trees
from cudnn_vendor_build._system import disk
from cudnn_vendor_build._wheels import compile_count
from projects import (
    MINIATURE,
    commit,
    git,
    pack,
    read_tree,
    replace,
    settings_at,
    unzip,
    write,
)

MANUAL = "docs/building.md"
HEADER = "include/cudnn_frontend.h"
FACTS = "python/parts/facts.cpp"
CMAKE = "python/CMakeLists.txt"
README_LINE = 'readme = "README.md"\nrequires-python'
OPTIONAL_FILES = (
    "README.md",
    "CONTRIBUTING.md",
    "requirements.txt",
    "python/cudnn/NOTES.md",
    "python/cudnn/kernel.cu",
    "python/cudnn/first.cuh",
    "python/cudnn/second.inl",
)


def read_by_the_build(additions):
    """Return the files that a build can read, of those that the miniature lacks."""
    miniature = dict(read_tree(MINIATURE))
    files = miniature | dict.fromkeys(OPTIONAL_FILES, b"")
    pyproject = files["pyproject.toml"]
    files["pyproject.toml"] = pyproject.replace(
        b"requires-python", README_LINE.encode()
    )
    for name, text in additions.items():
        files[name] = files.get(name, b"") + text.encode() + b"\n"
    return set(module_source.of(trees.of_files(files))) - set(miniature)


@pytest.mark.parametrize(
    ("name", "line", "expected"),
    [
        (CMAKE, "# See README.md, and * the rest", set()),
        (CMAKE, 'file(GLOB_RECURSE headers "include/*")', set()),
        (HEADER, "/* See docs/README.md. */", set()),
        (FACTS, 'auto loaded_later = "kernel.cu";', set()),
        (CMAKE, "file(READ ../CONTRIBUTING.md text)", {"CONTRIBUTING.md"}),
        (CMAKE, "configure_file(cudnn/kernel.cu k.h)", {"python/cudnn/kernel.cu"}),
        (CMAKE, "file(GLOB more cudnn/*.cu)", {"python/cudnn/kernel.cu"}),
        ("setup.py", 'open("README" + suffix)', {"README.md"}),
        ("setup.py", 'open("requirements.txt")', {"requirements.txt"}),
        ("pyproject.toml", 'license-files = ["README.md"]', {"README.md"}),
        (FACTS, '#embed "../../README.md"', {"README.md"}),
        (FACTS, 'asm(".incbin \\"README.md\\"");', {"README.md"}),
        (FACTS, '#define KERNEL \\\n "cudnn/kernel.cu"', {"python/cudnn/kernel.cu"}),
        (FACTS, "#if __has_include(<first.cuh>)", {"python/cudnn/first.cuh"}),
    ],
)
def test_a_document_or_a_packaged_file_counts_if_it_is_named(name, line, expected):
    assert read_by_the_build({name: line}) == expected


@pytest.mark.parametrize(
    "name", ["LICENSE.md", "include/NOTES.md", "version.txt", "python/parts/new.h"]
)
def test_any_other_file_counts_though_nothing_names_it(name):
    assert read_by_the_build({name: ""}) == {name}


def test_what_an_included_file_of_the_package_can_include_counts():
    additions = {
        FACTS: '#include "../cudnn/first.cuh"',
        "python/cudnn/first.cuh": '#include "second.inl"',
        "python/cudnn/stdio.h": "",
    }
    assert read_by_the_build(additions) == {
        "python/cudnn/first.cuh",
        "python/cudnn/second.inl",
        "python/cudnn/stdio.h",
    }


def test_new_documents_give_a_compiles_bytes_without_one(cold):
    replace(cold.checkout / "pyproject.toml", "requires-python", README_LINE)
    write(cold.checkout / "README.md", "The first.\n")
    cold.wheel()
    write(cold.checkout / "README.md", "The second.\n\nIt has no last line end.")
    write(cold.checkout / "CONTRIBUTING.md", "Be kind.\n")
    cold.compiled.unlink()
    repacked = cold.wheel()
    assert cold.compiles() == []
    data = repacked.read_bytes()
    [metadata] = [text for name, text in unzip(repacked).items() if "METADATA" in name]
    assert metadata.endswith(b"\n\nThe second.\n\nIt has no last line end.\n")
    assert b"The first" not in metadata

    shutil.rmtree(cold.cache / "v1/wheels")
    assert cold.wheel().read_bytes() == data


def test_a_new_header_that_hides_another_is_compiled_and_named(cold):
    write(cold.checkout / "include/cudnn/offset.h", "#define OFFSET 1\n")
    plain = cold.checkout / "python/plain.cpp"
    plain.write_text('#include "cudnn/offset.h"\n' + plain.read_text())
    replace(cold.checkout / FACTS, "answer(),", "answer() + OFFSET,")
    first = cold.tool("install")
    shown_output.assert_shown(MANUAL, "no usable build", first.stderr + first.stdout)
    assert cold.facts()["answer"] == 43

    write(cold.checkout / "python/cudnn/offset.h", "#define OFFSET 2\n")
    progress = cold.tool("install").stderr
    assert cold.facts()["answer"] == 44
    assert "the nearest cached build differs in python/cudnn/offset.h\n" in progress


def test_the_manual_shows_why_a_module_is_compiled(warm):
    replace(warm.checkout / HEADER, "42", "43")
    progress = warm.tool("install").stderr
    shown_output.assert_shown(MANUAL, "nearest cached build", progress)


def test_a_change_that_the_compiler_reads_never_rides_on_the_published_module(
    cold, index
):
    cold.variables["PIP_FIND_LINKS"] = index
    write(cold.checkout / "python/cudnn/cudnn_frontend.h", "")
    progress = cold.tool("wheel", "--prebuilt", code=4, CXX="/nowhere").stderr
    assert "its module is compiled from python/cudnn/cudnn_frontend.h" in progress


def test_an_edited_document_rides_on_the_published_module_unless_it_is_read(
    cold, index
):
    cold.variables["PIP_FIND_LINKS"] = index
    write(cold.checkout / "README.md", "An edit.\n")
    cold.tool("install", "--prebuilt", CXX="/nowhere")
    assert cold.provenance()["module"]["origin"] == "published"

    with open(cold.checkout / CMAKE, "a") as file:
        file.write("file(READ ../README.md text)\n")
    git(cold.checkout, "tag", "-f", "v1.23.0", commit(cold.checkout))
    write(cold.checkout / "README.md", "Another edit.\n")
    options = ("--prebuilt", "--allow-unpinned")
    progress = cold.tool("wheel", *options, code=4, CXX="/nowhere").stderr
    assert "its module is compiled from README.md" in progress


def share_as_0_3_0_did(host, wheel):
    """Share a wheel under a key that covers every file outside the package."""
    files = unzip(wheel)
    provenance = json.loads(files["cudnn/cudnn-vendor.json"])
    module = provenance["module"]
    tree = trees.of_files(read_tree(host.checkout)).only(trees.is_input)
    module["inputs"]["native source"] = trees.digest_outside_package(tree)
    module["key"] = disk.digest_of(module["inputs"])
    files["cudnn/cudnn-vendor.json"] = json.dumps(provenance).encode()
    old = pack(files, host.base / "old")

    shared = host.base / "shared"
    digest = disk.sha256(old)
    name = f"{module['key'][:24]}-cudnn{module['cudnn']}-cuda{module['cuda'][:2]}"
    index = {"format": 1, "name": old.name, "sha256": digest}
    write(shared / f"v1/{name}.json", json.dumps(index))
    shutil.copy(old, shared / f"v1/{digest}.whl")
    host.variables["CUDNN_VENDOR_REMOTE_CACHE"] = shared


def test_a_module_that_0_3_0_stored_serves_until_a_header_hides_another(warm):
    write(warm.checkout / "CONTRIBUTING.md", "Be kind.\n")
    share_as_0_3_0_did(warm, warm.wheel())
    shutil.rmtree(warm.cache / "v1/wheels")
    assert "Downloading from the remote cache" in warm.tool("install").stderr

    shutil.rmtree(warm.base / "shared")
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "edited")
    warm.tool("install")
    assert (warm.facts()["greeting"], warm.compiles()) == ("edited", [])

    write(warm.checkout / "python/cudnn/cudnn_frontend.h", "")
    assert "no compiler" in warm.tool("wheel", code=4, PATH="/nowhere").stderr


@pytest.fixture
def history(cold, index):
    """A host whose checkout has three commits after the release, and an index."""
    cold.variables["PIP_FIND_LINKS"] = index
    cold.commits = []
    write(cold.checkout / "CONTRIBUTING.md", "Be kind.\n")
    cold.commits.append(commit(cold.checkout))
    replace(cold.checkout / "python/cudnn/greeting.py", "hello", "later")
    cold.commits.append(commit(cold.checkout))
    replace(cold.checkout / FACTS, "answer(),", "answer() + 1,")
    cold.commits.append(commit(cold.checkout))
    git(cold.checkout, "checkout", "-q", "v1.23.0")
    return cold


def tried(host, name, **variables):
    """Return what a candidate's module and package say, and the tool's progress."""
    code = "import cudnn; print(cudnn.facts()['answer'], cudnn.GREETING)"
    command = ["--", host.venv.python, "-c", code]
    done = host.tool("run", "--frontend", name, *command, **variables)
    return done.stdout.splitlines()[0], done.stderr


def test_a_tag_and_the_commits_with_its_native_files_take_the_published_module(history):
    tag = git(history.checkout, "rev-parse", "HEAD")
    assert tried(history, tag)[0] == "42 hello"
    assert tried(history, history.commits[0])[0] == "42 hello"
    assert tried(history, history.commits[1])[0] == "42 later"
    assert history.compiles() == []

    said, progress = tried(history, history.commits[2])
    assert said == "43 later"
    shown_output.assert_shown(MANUAL, "module is not used", progress)
    assert "is not used" not in tried(history, history.commits[2])[1]


def test_a_tag_is_fetched_where_there_is_no_checkout(by_revision, index):
    by_revision.variables["PIP_FIND_LINKS"] = index
    git(by_revision.upstream, "checkout", "-q", "-b", "later", "v1.23.0")
    write(by_revision.upstream / "README.md", "")
    commit(by_revision.upstream)
    assert tried(by_revision, "later")[0] == "42 hello"
    assert by_revision.compiles() == []


@pytest.mark.parametrize(
    ("doubt", "reason"),
    [
        ("moved tag", f"its {HEADER} is not the tag's"),
        ("no tag", "the tag v1.23.0 is not at hand"),
        ("options", "CXXFLAGS is set"),
        ("no wheel", "1.23.0"),
    ],
)
def test_a_commit_is_compiled_where_the_proof_fails(history, doubt, reason):
    name = history.commits[0]
    variables = {"CXX": "/nowhere"}
    if doubt == "moved tag":
        replace(history.checkout / HEADER, "42", "43")
        name = commit(history.checkout)
        git(history.checkout, "tag", "-f", "v1.23.0")
    elif doubt == "no tag":
        git(history.checkout, "tag", "-d", "v1.23.0")
        git(history.checkout, "remote", "set-url", "origin", history.root)
    elif doubt == "options":
        variables["CXXFLAGS"] = "-fsanitize=address"
    else:
        variables["PIP_FIND_LINKS"] = history.root
    done = history.tool("run", "--frontend", name, "--", "true", code=None, **variables)
    [note] = [line for line in done.stderr.splitlines() if "is not used" in line]
    assert reason in note
    assert "/nowhere" in done.stderr


def test_the_projects_own_pin_is_tried_as_the_project_builds_it(history):
    assert tried(history, "pin")[0] == "42 hello"
    assert history.compiles()


def test_commits_that_share_a_module_are_counted_once(history):
    context = Context(settings_at(history.cache))
    checkout = history.checkout

    def count(*commits):
        return compile_count.at_most(context, checkout, commits)

    assert count() == 0
    assert count("v1.23.0", *history.commits[:2]) == 1
    assert count("v1.22.0", "v1.23.0", *history.commits) == 3

    with open(checkout / CMAKE, "a") as file:
        file.write("file(READ ../README.md text)\n")
    naming = commit(checkout)
    write(checkout / "README.md", "Now it is read.\n")
    assert count(naming, commit(checkout)) == 2
