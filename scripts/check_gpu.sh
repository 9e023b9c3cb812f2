#!/usr/bin/env bash
# Checks and times the kernel gpu on the first device, from random weights: it downloads nothing.
# It needs Vulkan's validation layer. PYTHON names an interpreter that has scripts/requirements.txt installed, with a
# PyTorch that can use the GPU. --quick shrinks the work, for a software device.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
export PYTHONPATH=scripts${PYTHONPATH:+:$PYTHONPATH}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

case ${1-} in
"") tests=(. ./tests ./internal/device/gpu ./internal/server) prompts=3 tokens=16 sizes=() ;;
--quick) tests=(-short ./internal/device/gpu) prompts=1 tokens=2 sizes=(-p 4 -n 1 --repetitions 1) ;;
*) echo "usage: scripts/check_gpu.sh [--quick]" >&2 && exit 2 ;;
esac

CGO_ENABLED=0 go build -tags gpu -o "$work/infer" ./cmd/infer
"$work/infer" info --kernel gpu

scripts/checks/gpu_validation.sh

echo "== the tests, under validation"
scripts/checks/gpu_tests.sh -skip 'TestReal|TestAny' "${tests[@]}"
scripts/checks/gpu_tests.sh -run 'Bound|SpecialValues|TestScripts/gpu' ./internal/device/ukernel ./cmd/infer

echo "== TinyLlama's full shape, against transformers"
"$python" -m fixtures.full_shape "$work/model"
"$python" -m fixtures.decoder_reference --model "$work/model" --prompts "$prompts" --max-tokens "$tokens" --output "$work/reference.json"
INFER_TEST_MODEL=$work/model INFER_TEST_REFERENCE=$work/reference.json scripts/checks/gpu_tests.sh -run TestAnyDecoder -skip /scalar ./tests

echo "== its speed, beside PyTorch"
"$work/infer" bench throughput roofline --model "$work/model" --kernel gpu --profile "${sizes[@]}"
"$python" -m peers.gpu_peer "$work/model" "${sizes[@]}"
