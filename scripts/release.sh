#!/usr/bin/env bash
# Builds a static archive and one with GPU support for each platform, and their checksums.
# The same commit and tools give the same bytes.
set -euo pipefail

if (($# < 1 || $# > 2)) || [[ ! $1 =~ ^v[0-9][0-9A-Za-z.+-]*$ ]]; then
  cat >&2 <<'END'
usage: scripts/release.sh VERSION [FOLDER]    FOLDER is dist/VERSION by default; needs zip and the GNU tools

example: scripts/release.sh v0.1.0
END
  exit 2
fi

version=$1
root=$(cd "$(dirname "$0")/.." && pwd)
out=${2-$root/dist/$version}
platforms=(linux/amd64 linux/arm64 linux/riscv64 darwin/arm64 windows/amd64)

mkdir -p "$out"
out=$(cd "$out" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cd "$root"
# The oldest CPUs of each kind: vector instructions are chosen when the program starts.
export CGO_ENABLED=0 GOAMD64=v1 GOARM64=v8.0 GORISCV64=rva20u64 TZ=UTC LC_ALL=C
umask 022
timestamp=${SOURCE_DATE_EPOCH-$(git log -1 --format=%ct)}

build() {
  local flags="-s -w -X main.version=$version"
  if [[ $tags == gpu && ${GOARCH-} == riscv64 ]]; then
    flags+=" -I /lib/ld-linux-riscv64-lp64d.so.1" # Go's default names a loader that distributions lack
  fi
  go build -tags "$tags" -trimpath -buildvcs=false -ldflags "$flags" -o "$1/" ./cmd/infer
}

# The licences of Go and of the linked modules ask to travel with the program.
copy_licenses() {
  {
    echo "go $(go env GOROOT)"
    go list -tags "$tags" -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/infer | sort -u
  } | while read -r module dir; do
    mkdir -p "$1/$module"
    find "$dir/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'notice*' -o -iname 'attrib*' \) -exec install -m 644 {} "$1/$module" \;
  done
}

tags= build "$stage/host"
mkdir "$stage/completions" "$stage/archives"
for shell in bash zsh fish powershell; do
  "$stage/host/infer" completion "$shell" >"$stage/completions/infer.${shell/powershell/ps1}"
done

for platform in "${platforms[@]}" "${platforms[@]/%//gpu}"; do
  IFS=/ read -r GOOS GOARCH tags <<<"$platform"
  export GOOS GOARCH
  name=infer-$version-$GOOS-$GOARCH${tags:+-$tags}
  echo "$name" >&2
  build "$stage/$name"
  copy_licenses "$stage/$name/licenses"
  git ls-files -z README.md CHANGELOG.md LICENSE docs | xargs -0 cp --parents -t "$stage/$name"
  cp -r "$stage/completions" "$stage/$name"
  find "$stage/$name" -exec touch -d "@$timestamp" {} +
  if [[ $GOOS == windows ]]; then
    (cd "$stage" && find "$name" | sort | zip -qX9 "archives/$name.zip" -@)
  else
    tar -C "$stage" --sort=name --owner=0 --group=0 --numeric-owner -cf - "$name" | gzip -9n >"$stage/archives/$name.tar.gz"
  fi
done

(cd "$stage/archives" && sha256sum infer-* >SHA256SUMS)
mv "$stage"/archives/* "$out"
echo "$out"
