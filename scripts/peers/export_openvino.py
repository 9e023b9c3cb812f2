"""Convert a classifier for OpenVINO, and quantise it. It runs in the peers' Python:

python -m peers.export_openvino f32 MODEL FOLDER
python -m peers.export_openvino int8 MODEL FOLDER F32_FOLDER TEXTS
"""

import sys
from pathlib import Path

import nncf
import openvino
import torch
from transformers import AutoModelForSequenceClassification

from peers import runtimes
from peers.export import INPUTS, FirstOutput
from peers.logits import token_ids


def f32(source: Path, folder: Path) -> None:
    """Write a graph with attention as plain products, and one with it as a single operation."""
    generator = torch.Generator().manual_seed(0)
    traced, trial = (torch.randint(1000, 30000, shape, generator=generator) for shape in [(2, 16), (1, 40)])
    padded = torch.ones_like(traced)
    padded[0, 8:] = 0  # So that the trace keeps the mask.
    folder.mkdir()
    for name, attention in [("plain", "eager"), ("fused", "sdpa")]:
        model = AutoModelForSequenceClassification.from_pretrained(source, attn_implementation=attention)
        graph = folder / f"{name}.xml"
        converted = openvino.convert_model(FirstOutput(model).eval(), example_input=(traced, padded))
        for given, input_name in zip(converted.inputs, INPUTS, strict=True):
            given.get_tensor().set_names({input_name})
        openvino.save_model(converted, graph, compress_to_fp16=False)

        logits = runtimes.in_openvino(str(graph), torch.get_num_threads())(trial.numpy())
        torch.testing.assert_close(torch.from_numpy(logits), model(trial)[0], atol=1e-3, rtol=0)


def int8(source: Path, folder: Path, unquantised: Path, texts: Path) -> None:
    """Quantise a folder of graphs as NNCF advises for transformers, with fixed scales that it finds on the texts."""
    samples = token_ids(source, texts)
    calibration = nncf.Dataset(samples, runtimes.inputs_of)
    folder.mkdir()
    for graph in unquantised.glob("*.xml"):
        model = openvino.Core().read_model(graph)
        quantised = nncf.quantize(model, calibration, model_type=nncf.ModelType.TRANSFORMER, subset_size=len(samples))
        openvino.save_model(quantised, folder / graph.name, compress_to_fp16=False)


if __name__ == "__main__":
    action, *paths = sys.argv[1:]
    if action == "f32":
        f32(*map(Path, paths))
    else:
        int8(*map(Path, paths))
