"""python regressions.py NAME: build a graph that some releases fail on. It needs no GPU."""

import sys

import cudnn

DIM, STRIDE = [1, 2, 128, 64], [16384, 8192, 64, 1]
HALF, FLOAT = cudnn.data_type.HALF, cudnn.data_type.FLOAT
graph = cudnn.pygraph(
    io_data_type=HALF,
    intermediate_data_type=FLOAT,
    compute_data_type=FLOAT,
    sm_version=90,
    handle=cudnn.Handle(0, 0, 0) if hasattr(cudnn, "Handle") else 0,
)
q, k, v = (graph.tensor(dim=DIM, stride=STRIDE) for _ in range(3))

if sys.argv[1] == "backward-needs-9.22":
    o, do = (graph.tensor(dim=DIM, stride=STRIDE) for _ in range(2))
    stats = graph.tensor(dim=[1, 2, 128, 1], stride=[256, 128, 1, 1], data_type=FLOAT)
    for each in graph.sdpa_backward(
        q=q, k=k, v=v, o=o, dO=do, stats=stats, attn_scale=0.1
    ):
        each.set_output(True).set_dim(DIM).set_stride(STRIDE)
    graph.validate()
    graph.build_operation_graph()
else:
    o, stats = graph.sdpa(q=q, k=k, v=v, generate_stats=True, attn_scale=0.1)
    o.set_output(True).set_dim(DIM).set_stride(STRIDE)
    stats.set_output(True).set_dim([1, 2, 128, 1]).set_stride(
        [256, 1, 2, 1]
    ).set_data_type(FLOAT)
    graph.validate()
