#!/usr/bin/env bash
# Builds the RISC-V image and runs infer in it, with docker, podman or buildah.
set -euo pipefail

usage() {
  cat <<'END'
usage: scripts/container.sh [--read-only] ARGUMENTS...

The container shares your Hugging Face cache, and runs as you so that it can download into it.
--read-only mounts the cache read-only, and keeps the image's own user.
ENGINE picks docker, podman or buildah. BUILDER names the Go image that compiles.
BINFMT_MISC is where binfmt_misc is mounted, if not at /proc/sys/fs/binfmt_misc.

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

# The image has no libraries, so only a static emulator can run inside it.
needs_libraries() { [[ $(ldd "$1" 2>/dev/null) == *'=>'* ]]; }

# Without the flag F, Linux looks for a binfmt_misc entry's emulator inside the container.
serves_containers() {
  local riscv64_elf='7f454c4602.*f300'
  grep -qsx enabled "$1" && grep -qx "magic $riscv64_elf" "$1" && grep -q '^flags: .*F' "$1" &&
    ! needs_libraries "$(sed -n 's/^interpreter //p' "$1")"
}

runs_riscv() {
  local binfmt=${BINFMT_MISC:-/proc/sys/fs/binfmt_misc} entry
  # Docker Desktop and podman machine bring their own emulator.
  [[ $(uname -s) != Linux || $(uname -m) == riscv64 ]] && return
  grep -qsx enabled "$binfmt/status" || return
  for entry in "$binfmt"/*; do
    serves_containers "$entry" && return
  done
  false
}

find_static_qemu() {
  local qemu
  while read -r qemu; do
    if ! needs_libraries "$qemu"; then
      realpath "$qemu"
      return
    fi
  done < <(type -ap qemu-riscv64-static qemu-riscv64)
  fail "a RISC-V container needs a static QEMU, on PATH or in binfmt_misc with the flag F, and this machine has neither." \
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
if [[ $engine != docker ]]; then
  build+=(--build-arg "BUILDPLATFORM=linux/$(uname -m)") # buildah 1.28 leaves it empty, and so picks a RISC-V builder
fi
if [[ $engine == buildah ]]; then
  buildah "${build[@]}" --layers "$root" >&2
  container=$(buildah from --pull-never --arch riscv64 "$image")
  trap 'buildah rm "$container" >/dev/null' EXIT
  buildah run "${options[@]}" "$container" -- "${command[@]}"
else
  "$engine" "${build[@]}" "$root" >&2
  "$engine" run --rm --interactive --platform linux/riscv64 "${options[@]}" --entrypoint "${command[0]}" "$image" "${command[@]:1}"
fi
