"""Load an encoder's graph in ONNX Runtime or OpenVINO. It runs in the peers' Python."""

from collections.abc import Callable

import numpy as np
import onnxruntime
import openvino
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Encoder = Callable[[Ids], NDArray[np.float32]]


def inputs_of(ids: Ids) -> dict[str, Ids]:
    return {"input_ids": ids, "attention_mask": np.ones_like(ids)}


def session(graph: str, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def in_onnx_runtime(graph: str, threads: int) -> Encoder:
    model = session(graph, threads)
    wanted = [given.name for given in model.get_inputs()]
    return lambda ids: model.run(None, {name: value for name, value in inputs_of(ids).items() if name in wanted})[0]


def in_openvino(graph: str, threads: int, fixed_tokens: int = 0) -> Encoder:
    """Compile the graph for texts of fixed_tokens, or with 0 for any length."""
    core = openvino.Core()
    model = core.read_model(graph)
    if fixed_tokens:
        model.reshape({given.any_name: [1, fixed_tokens] for given in model.inputs})
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bf16 where the CPU has it. Layers in int8 stay so.
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # Else two virtual CPUs of one core get one thread.
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda ids: request.infer(inputs_of(ids))[0]
