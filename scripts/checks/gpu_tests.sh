#!/usr/bin/env bash
# Runs `go test` with these arguments on the first GPU, and fails on any message of Vulkan's validation layer, or if no test runs.
set -euo pipefail
cd "$(dirname "$0")/../.."
log=$(mktemp)
trap 'rm -f "$log"' EXIT

export INFER_TEST_KERNEL=gpu CGO_ENABLED=0
export VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_LAYER_REPORT_FLAGS=error,warn
export VK_LAYER_VALIDATE_SYNC=1 VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC=1

# The layer prints, and leaves the exit status alone. Only -v shows what a test that passes has printed.
if go test -tags gpu,models -count=1 -vet=off -timeout 1h -v "$@" >"$log" 2>&1 && ! grep -Eq 'Validation [EW]|no tests to run' "$log"; then
  grep -E '^ok ' "$log"
else
  grep -Ev '^ *(=== |--- (PASS|SKIP))' "$log" | tail -n 200
  exit 1
fi
