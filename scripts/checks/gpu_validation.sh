#!/usr/bin/env bash
# Shows that scripts/checks/gpu_tests.sh can fail: Vulkan's loader says nothing when it cannot load the validation layer.
set -euo pipefail
cd "$(dirname "$0")/../.."

echo "== validation finds a missing barrier"
status=0
report=$(INFER_TEST_NO_BARRIERS=1 scripts/checks/gpu_tests.sh -run TestGPUChoosingAllocatesNothing .) || status=$?
if ((status == 0)) || ! grep -m 1 'hazard detected.*previously .* by .*vkCmdDispatch' <<<"$report"; then
  echo "$report"
  echo "it found none: install a current validation layer; VK_LOADER_DEBUG=error shows why one does not load" >&2
  exit 1
fi
