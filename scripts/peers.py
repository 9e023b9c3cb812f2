"""Time infer against llama.cpp, PyTorch and ONNX Runtime. See --help."""

from peers.compare import main

main()
