"""Each way of linking in the CMake guide, taken from the guide's own text."""

import re

import pytest

import downloads
from projects import REPOSITORY, run, write

BLOCKS = re.findall(
    r"(?s)```c\w+\n(.*?)```", (REPOSITORY / "docs/cmake.md").read_text()
)
PACKAGE, LOADING, LOADER, LINKING = BLOCKS
PROGRAM = """
#include <cudnn_frontend.h>
#include <iostream>
namespace fe = cudnn_frontend;
%s
int main(int count, char **) {
    if (!load_cudnn()) return 1;
    fe::graph::Graph graph;
    graph.set_io_data_type(fe::DataType_t::HALF).set_compute_data_type(fe::DataType_t::FLOAT);
    graph.set_sm_version(90);
    auto matrix = fe::graph::Tensor_attributes().set_dim({1, 64, 64}).set_stride({4096, 64, 1});
    auto a = graph.tensor(matrix), b = graph.tensor(matrix);
    graph.matmul(a, b, fe::graph::Matmul_attributes())->set_output(true);
    if (count > 1) return graph.build(nullptr, {fe::HeurMode_t::A}).is_bad();  // needs a GPU to run
    if (graph.validate().is_bad() || graph.build_operation_graph(nullptr).is_bad()) return 2;
    std::cout << fe::detail::get_backend_version();
}
"""


@pytest.mark.parametrize("way", ["loading", "linking"])
def test_a_program_builds_a_graph_with_nvidias_wheels_alone(
    by_version, warm_cache, way
):
    host = by_version.with_cached(warm_cache, "headers").reusing_objects()
    loading = way == "loading"
    host.configure(version="1.35.1")
    downloads.frontend_wheel("1.35.1")
    wheels = (
        downloads.BACKEND,
        "nvidia-cuda-runtime==13.0.96",
        "nvidia-cuda-nvrtc==13.0.88",
    )
    downloads.lay_out(host.venv.site, *wheels)
    start = "cmake_minimum_required(VERSION 3.21)\nproject(mine CXX)\nadd_executable(mine main.cpp)\n"
    write(
        host.root / "CMakeLists.txt",
        start + PACKAGE + (LOADING if loading else LINKING),
    )
    write(
        host.root / "main.cpp",
        PROGRAM % (LOADER if loading else "bool load_cudnn() { return 1; }"),
    )
    package = host.tool("headers", "--cmake-dir").stdout.strip()
    options = (
        f"-Dcudnn_frontend_DIR={package}",
        f"-DPython_EXECUTABLE={host.venv.python}",
    )
    run("cmake", "-G", "Ninja", "-B", "build", *options, cwd=host.root, env=host.env())
    run("cmake", "--build", "build", cwd=host.root, env=host.env())
    program = host.root / "build/mine"
    env = host.env(
        LD_LIBRARY_PATH=host.venv.site / "nvidia/cudnn/lib" if loading else None
    )
    assert run(program, env=env).stdout == "92400"
    linked = re.findall(r"lib(?:cu|nv)\S* => (\S+)", run("ldd", program).stdout)
    assert len(linked) == 3 * (not loading)
    assert all(path.startswith(str(host.venv.site)) for path in linked)
