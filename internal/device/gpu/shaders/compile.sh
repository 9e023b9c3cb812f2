#!/usr/bin/env bash
# Compiles the shaders. The committed SPIR-V is that of the version of glslang that .ci/gpu names.
set -euo pipefail
cd "$(dirname "$0")"

compile() { glslang --target-env vulkan1.1 -g0 --quiet "$@"; }

for source in *.comp; do
  compile "$source" -o "spirv/${source%.comp}.spv"
done
compile -DBALLOT vote.comp -o spirv/vote_ballot.spv
