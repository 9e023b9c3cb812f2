"""Download and convert models. It runs in the peers' Python: python -m peers.export ACTION SOURCE FOLDER."""

import shutil
import sys
from pathlib import Path

import onnxruntime
import torch
from huggingface_hub import snapshot_download
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from peers.fused import NETWORKS
from peers.models import FIXED_TOKENS

INPUTS = ["input_ids", "attention_mask"]
ONNX_FLOAT32 = 1


def download(name: str, folder: Path) -> None:
    files = ["*.json", "vocab.txt", "merges.txt", "model.safetensors"]
    shutil.copytree(snapshot_download(name, allow_patterns=files), folder)


def classifier(name: str, folder: Path) -> None:
    """Give an encoder the six-label head of the bert suite."""
    torch.manual_seed(0)
    AutoModelForSequenceClassification.from_pretrained(name, num_labels=6).save_pretrained(folder)
    AutoTokenizer.from_pretrained(name).save_pretrained(folder)


class FirstOutput(torch.nn.Module):
    """An encoder that takes tensors and returns one: its logits, or else its hidden states."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = self.model(input_ids=input_ids, attention_mask=attention_mask)[0]
        return output


def onnx(source: str, folder: Path) -> None:
    config = AutoConfig.from_pretrained(source)
    loader = AutoModelForSequenceClassification if "Classification" in config.architectures[0] else AutoModel
    model = loader.from_pretrained(source, attn_implementation="eager")
    tokenizer = AutoTokenizer.from_pretrained(source)

    def batch(*texts: str) -> dict[str, torch.Tensor]:
        encoded = tokenizer(list(texts), padding=True, return_tensors="pt")
        return {name: encoded[name] for name in INPUTS}

    folder.mkdir()
    plain, fused = folder / "plain.onnx", folder / "fused.onnx"
    torch.onnx.export(
        FirstOutput(model).eval(),
        tuple(batch("A text.", "A longer text, so that one is padded.").values()),
        plain,
        input_names=INPUTS,
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in INPUTS},
        opset_version=17,
        dynamo=False,
    )
    optimised = optimize_model(str(plain), "bert", config.num_attention_heads, config.hidden_size)
    if optimised.get_fused_operator_statistics()["Attention"] != config.num_hidden_layers:
        sys.exit("ONNX Runtime's optimiser did not fuse every attention, so it would be no fair peer")
    optimised.save_model_to_file(str(fused))

    trial = batch("One.", "Then two more texts,", "of another shape than the export saw, check each graph's answer.")
    for graph in (plain, fused):
        outputs = onnxruntime.InferenceSession(graph).run(None, {name: ids.numpy() for name, ids in trial.items()})
        torch.testing.assert_close(torch.from_numpy(outputs[0]), model(**trial)[0], atol=1e-3, rtol=0)


def fixed_onnx(source: str, folder: Path) -> None:
    """Export an encoder for one length: plain, after ONNX Runtime's optimiser, and with fused attention too."""
    model = AutoModel.from_pretrained(source, attn_implementation="eager").eval()
    config = model.config
    traced, trial = torch.randint(1000, 30000, (2, 1, FIXED_TOKENS), generator=torch.Generator().manual_seed(0))

    def export(network: torch.nn.Module, graph: Path, *inputs: torch.Tensor) -> None:
        torch.onnx.export(
            network.eval(), inputs, graph, input_names=INPUTS[: len(inputs)], opset_version=17, dynamo=False
        )

    def optimise(graph: Path, output: Path) -> None:
        optimize_model(str(graph), "bert", config.num_attention_heads, config.hidden_size).save_model_to_file(
            str(output)
        )

    folder.mkdir()
    plain, fused = folder / "plain.onnx", folder / "fused.onnx"
    export(FirstOutput(model), plain, traced, torch.ones_like(traced))
    optimise(plain, folder / "optimised.onnx")
    export(NETWORKS[config.model_type](model, FIXED_TOKENS), fused, traced)
    optimise(fused, fused)

    inputs = {"input_ids": trial.numpy(), "attention_mask": torch.ones_like(trial).numpy()}
    for graph in folder.iterdir():
        session = onnxruntime.InferenceSession(graph)
        outputs = session.run(None, {wanted.name: inputs[wanted.name] for wanted in session.get_inputs()})
        torch.testing.assert_close(torch.from_numpy(outputs[0]), model(trial)[0], atol=1e-3, rtol=0)


def int8(source: str, folder: Path) -> None:
    """Quantise a folder of graphs as ONNX Runtime advises for transformers."""
    folder.mkdir()
    for graph in Path(source).glob("*.onnx"):
        # Shape inference does not know the types that fused operators return.
        quantize_dynamic(graph, folder / graph.name, extra_options={"DefaultTensorType": ONNX_FLOAT32})


if __name__ == "__main__":
    action, source, folder = sys.argv[1:]
    actions = {"download": download, "classifier": classifier, "onnx": onnx, "fixed-onnx": fixed_onnx, "int8": int8}
    actions[action](source, Path(folder))
