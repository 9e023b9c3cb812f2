#!/usr/bin/env bash
# Builds the RISC-V image and runs infer in it, with docker, podman or buildah.
set -euo pipefail

usage() {
  cat <<'END'
usage: scripts/container.sh [--read-only] ARGUMENTS...

The container shares your Hugging Face cache, and runs as you so that it can download into it.
--read-only mounts the cache read-only, and keeps the image's own user.
ENGINE picks docker, podman or buildah. BUILDER names the Go image that compiles.

example: scripts/container.sh --model smollm2 --prompt "What is RISC-V?" -n 8
END
}

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

find_engine() {
  local engine
  for engine in docker podman buildah; do
    if "$engine" info >/dev/null 2>&1; then
      echo "$engine"
      return
    fi
  done
  fail "no container engine answers: start Docker, or install podman or buildah"
}

# Docker Desktop and podman machine bring their own emulator.
runs_riscv() {
  [[ $(uname -s) != Linux || $(uname -m) == riscv64 ]] || grep -qsx enabled /proc/sys/fs/binfmt_misc/qemu-riscv64
}

# The image has no libraries, so only a static emulator can run inside it.
find_static_qemu() {
  local qemu
  for qemu in $(type -ap qemu-riscv64-static qemu-riscv64); do
    if ! ldd "$qemu" 2>/dev/null | grep -q '=>'; then
      realpath "$qemu"
      return
    fi
  done
  fail "this machine cannot run RISC-V programs: binfmt_misc has no qemu-riscv64, and no static QEMU is on PATH." \
    "Install qemu-user-static, or run: docker run --privileged --rm tonistiigi/binfmt --install riscv64"
}

access=rw
if [[ ${1-} == --read-only ]]; then
  access=ro
  shift
fi
if (($# == 0)); then
  usage >&2
  exit 2
fi

engine=${ENGINE:-$(find_engine)}
cache=${HF_HUB_CACHE:-${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}/hub}
mkdir -p "$cache"
options=(--volume "$(cd "$cache" && pwd):/cache/hub:$access")
if [[ $access == rw && $engine == docker ]]; then
  options+=(--user "$(id -u):$(id -g)")
elif [[ $access == rw ]]; then
  options+=(--user 0:0) # podman and buildah map the container's root to the caller
fi
for name in HF_TOKEN HF_ENDPOINT HF_HUB_OFFLINE OMP_NUM_THREADS QEMU_CPU; do
  if [[ -n ${!name-} ]]; then
    options+=(--env "$name")
  fi
done
if [[ $(uname -m) == riscv64 ]]; then
  options+=(--env INFER_EMULATED=)
fi
command=(/infer "$@")
if ! runs_riscv; then
  qemu=$(find_static_qemu)
  options+=(--volume "$qemu:/qemu:ro")
  command=(/qemu "${command[@]}")
fi

image=localhost/infer:riscv64
root=$(cd "$(dirname "$0")/.." && pwd)
build=(build --platform linux/riscv64 --file "$root/Dockerfile.riscv" --tag "$image" ${BUILDER:+--build-arg "BUILDER=$BUILDER"})
if [[ $engine == buildah ]]; then
  buildah "${build[@]}" --layers "$root" >&2
  container=$(buildah from --pull-never --arch riscv64 "$image")
  trap 'buildah rm "$container" >/dev/null' EXIT
  buildah run "${options[@]}" "$container" -- "${command[@]}"
else
  "$engine" "${build[@]}" "$root" >&2
  "$engine" run --rm --interactive --platform linux/riscv64 "${options[@]}" --entrypoint "${command[0]}" "$image" "${command[@]:1}"
fi
