#!/usr/bin/env bash
# Runs tests under Linux on an x86 CPU that Bochs emulates, for the tiles that QEMU cannot run.
set -euo pipefail
cd "$(dirname "$0")/.."

if (($# < 2)) || [[ -z ${KERNEL-} ]]; then
  cat >&2 <<'END'
usage: KERNEL=vmlinuz scripts/bochs.sh CPU PACKAGE... [-test.FLAG...]

CPU is sapphire_rapids (AMX, and both forms of VNNI), corei7_skylake_x (AVX-512 without VNNI), or another of `bochs --help cpu`.
KERNEL is Linux 5.16 or later for x86-64. It needs Bochs 3.0 or later with AVX-512 and AMX, on PATH and with its BIOS files
in BXSHARE, and Debian's busybox-static, cpio, mtools and syslinux.

example: KERNEL=/boot/vmlinuz scripts/bochs.sh sapphire_rapids ./internal/device/ukernel -test.short
END
  exit 2
fi
cpu=$1
shift
packages=()
while (($# > 0)) && [[ $1 != -* ]]; do
  packages+=("$1")
  shift
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{disk,root/{dev,proc,sys,tmp,infer}}
cp "$(command -v busybox)" "$work/root"
cp go.mod "$work/root/infer"
[[ ${packages[*]} != *tests* ]] || cp -r testdata "$work/root/infer"
{
  echo '#!/busybox sh'
  echo '/busybox mount -t proc proc /proc; /busybox mount -t sysfs sys /sys; /busybox mount -t devtmpfs dev /dev'
  echo "export HOME=/tmp INFER_EMULATED=1 INFER_TEST_AMX=$([[ $cpu == sapphire_rapids ]] && echo 1); verdict=passed"
  for package in "${packages[@]}"; do
    CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go test -c -vet=off -ldflags=-s -o "$work/root/infer/$package/test" "$package"
    printf 'cd /infer/%q && ./test %s || verdict=failed\n' "$package" "${*@Q}"
  done
  echo 'echo "the tests $verdict"; /busybox sleep 1; /busybox poweroff -f'
} >"$work/root/init"
chmod +x "$work/root/init"

(cd "$work/root" && find . | cpio --quiet -o -H newc >"$work/disk/initrd")
cp "$KERNEL" "$work/disk/linux"
# Linux turns fast strings off on Bochs, and its memmove then goes wrong unless their short form (feature 580) is off too.
echo 'default linux initrd=initrd console=ttyS0,115200 quiet mitigations=off cryptomgr.notests clearcpuid=580' >"$work/disk/syslinux.cfg"
mformat -i "$work/disk.img" -C -t 400 -h 16 -s 63 ::
mcopy -i "$work/disk.img" "$work"/disk/* ::
syslinux --install "$work/disk.img"

cat >"$work/bochsrc" <<END
cpu: model=$cpu, ips=200000000
megs: 1024
display_library: nogui
ata0-master: type=disk, path=$work/disk.img, cylinders=400, heads=16, spt=63
boot: disk
com1: enabled=1, mode=file, dev=$work/console
log: $work/log
END
touch "$work/console"
bochs -q -f "$work/bochsrc" >"$work/messages" 2>&1 </dev/null & # it exits with 1 when the guest powers off
tail -n +1 -f --pid $! "$work/console"
[[ -s $work/console ]] || cat "$work/messages" "$work/log" >&2
grep -q '^the tests passed' "$work/console"
