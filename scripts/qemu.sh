#!/usr/bin/env bash
# Cross-builds infer, or its tests, and runs them on an emulated core.
set -euo pipefail

usage() {
  cat <<'END'
usage: scripts/qemu.sh [--core CORE] ARGUMENTS...            run infer
       scripts/qemu.sh [--core CORE] --go-test ARGUMENTS...  run go test, asserting the core's instruction set

CORE is rvv256 (the default), rvv128, rvv512 or rvv1024: RISC-V with vectors of that many bits, and Zvfh above 128;
        rv64: RISC-V without vectors; arm64: a Cortex-A53; arm64dot: a Neoverse N1, with dot products;
        arm64mm: a Neoverse V1, with i8mm too; x86: a Nehalem, without AVX2.
QEMU_UNAME sets the Linux release that the program sees.

example: scripts/qemu.sh --model smollm2 --prompt "What is RISC-V?" -n 8
END
}

core=rvv256
if [[ ${1-} == --core && $# -ge 2 ]]; then
  core=$2
  shift 2
elif [[ ${1-} == --core=* ]]; then
  core=${1#--core=}
  shift
fi
if (($# == 0)); then
  usage >&2
  exit 2
fi

case $core in
  rvv128 | rvv256 | rvv512 | rvv1024)
    # The all_1s flags spoil the lanes that code must not rely on.
    arch=riscv64 target=riscv64 isa=rvv vlen=${core#rvv}
    cpu=rv64,v=true,vext_spec=v1.0,vlen=$vlen,rvv_ta_all_1s=true,rvv_ma_all_1s=true
    ;;
  rv64) arch=riscv64 target=riscv64 isa=generic cpu=rv64,v=false ;;
  arm64)
    arch=arm64 target=aarch64 isa=neon cpu=cortex-a53
    export INFER_TEST_NEON="without dot products"
    ;;
  arm64dot)
    arch=arm64 target=aarch64 isa=neon cpu=neoverse-n1
    export INFER_TEST_NEON="with dot products"
    ;;
  arm64mm)
    arch=arm64 target=aarch64 isa=neon cpu=neoverse-v1
    export INFER_TEST_NEON="and i8mm"
    ;;
  x86) arch=amd64 target=x86_64 isa=generic cpu=Nehalem ;;
  *)
    printf 'unknown core %q\n' "$core" >&2
    usage >&2
    exit 2
    ;;
esac

if ! qemu=$(command -v "qemu-$target" || command -v "qemu-$target-static"); then
  echo "qemu-$target is not on PATH: install qemu-user-static (Linux only), or use scripts/container.sh" >&2
  exit 1
fi

if [[ $isa == rvv ]]; then
  export INFER_TEST_RVV="VLEN $vlen"
  # Only from version 9 does QEMU report Zvfh to the program.
  if ((vlen > 128)) && [[ $("$qemu" --version) =~ version\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 9)); then
    cpu+=,zfh=true,zvfh=true INFER_TEST_RVV+=", and Zvfh"
  fi
fi

root=$(cd "$(dirname "$0")/.." && pwd)
export CGO_ENABLED=0 GOOS=linux GOARCH=$arch QEMU_CPU=$cpu INFER_EMULATED=1 INFER_TEST_ISA=$isa
if [[ $1 == --go-test ]]; then
  exec go test -exec "$qemu" "${@:2}"
fi
go build -C "$root" -o "dist/infer-linux-$arch" ./cmd/infer
exec "$qemu" "$root/dist/infer-linux-$arch" "$@"
