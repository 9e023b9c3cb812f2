#!/usr/bin/env bash
# The checks that are too slow for .ci/run. PYTHON names an interpreter that has scripts/requirements.txt installed.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
export PYTHONPATH=scripts${PYTHONPATH:+:$PYTHONPATH}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

echo "== every real model"
go test -tags models -timeout 1h -run TestReal ./...

echo "== TinyLlama's full shape, against transformers"
"$python" -m fixtures.full_shape "$work/model"
"$python" -m fixtures.decoder_reference --model "$work/model" --prompts 3 --max-tokens 16 --output "$work/reference.json"
INFER_TEST_MODEL=$work/model INFER_TEST_REFERENCE=$work/reference.json go test -tags models -count=1 -run TestAnyDecoder ./tests
"$python" -m fixtures.prompt_reference "$work/model" --output "$work/prompts.json"
INFER_TEST_TOKENIZERS=$work/model INFER_TEST_REFERENCE=$work/prompts.json go test -tags models -count=1 -run TestAnyTokenizer ./internal/text/chat

echo "== the RISC-V container"
scripts/container.sh --read-only bench --quick

echo "== the server under load"
go build -o "$work/infer" ./cmd/infer
go run ./scripts/checks/soak -infer "$work/infer"
