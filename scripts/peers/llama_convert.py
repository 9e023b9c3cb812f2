"""Run llama.cpp's converter on a tiny checkpoint, and read a GGUF file's weights back with transformers.

It runs in the peers' Python: python -m peers.llama_convert SOURCE SPLIT FOLDER FLAG...
"""

import importlib
import json
import sys
from pathlib import Path

import torch


def load_dequantised(model: torch.nn.Module, gguf: Path) -> None:
    """Replace the model's weights by the file's."""
    loader = importlib.import_module("transformers.modeling_gguf_pytorch_utils")  # It would import gguf before main.
    tensors = loader.load_gguf_checkpoint(str(gguf), return_tensors=True, model_to_load=model)["tensors"]
    missing = set(dict(model.named_parameters())) - set(tensors)
    assert not missing, missing
    model.load_state_dict(tensors, strict=False)


def write_sentencepiece_model(folder: Path) -> None:
    """Write the tokenizer.model that a real checkpoint has beside its tokenizer.json."""
    proto = importlib.import_module("sentencepiece.sentencepiece_model_pb2").ModelProto()
    proto.trainer_spec.model_type, proto.trainer_spec.byte_fallback = proto.trainer_spec.BPE, True
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary, kinds = tokenizer["model"]["vocab"], proto.SentencePiece
    added = {token["content"] for token in tokenizer["added_tokens"]}
    for token in sorted(vocabulary, key=vocabulary.get):
        kind = kinds.CONTROL if token in added else kinds.BYTE if token.startswith("<0x") else kinds.NORMAL
        proto.pieces.add(piece=token, score=-vocabulary[token], type=kinds.UNKNOWN if token == "<unk>" else kind)
    (folder / "tokenizer.model").write_bytes(proto.SerializeToString())


def main() -> None:
    source, split, folder, *flags = sys.argv[1:]
    if not split:
        write_sentencepiece_model(Path(folder))
    sys.path[:0] = [source, f"{source}/gguf-py"]
    converter = importlib.import_module("convert_hf_to_gguf")
    importlib.import_module("conversion.base").TextModel.get_vocab_base_pre = lambda *_: split
    sys.argv[1:] = [folder, *flags]
    converter.main()


if __name__ == "__main__":
    main()
