"""Time infer against llama.cpp, PyTorch, ONNX Runtime and OpenVINO. See --help."""

from peers.compare import main

main()
