#!/usr/bin/env bash
# Installs the wheel and the archive from the folder that release.sh wrote, with no Rust on the PATH, and uses them.
# The wheel goes into the environment of `python3`, which must have what python/tests imports.
set -euo pipefail
dist=$(cd "${1:-dist}" && pwd)
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

tar -xzf "$dist"/shardlab-*-"$(rustc --print host-tuple)".tar.gz --strip-components 1
mkdir tools
ln -s "$(command -v grep)" "$(command -v rm)" tools
libraries=$(ldd shardlab)
PATH=$(dirname "$(command -v python3)"):$scratch/tools

if grep -Ev 'linux-vdso|ld-linux|lib(c|m|dl|rt|pthread|gcc_s)\.so' <<<"$libraries"; then
    echo "the program links more than the C runtime" >&2
    exit 1
fi
grep -q '^.SH "SHARDLAB REDIS APPLY"' shardlab.1
grep -q 'Bitstream' THIRD-PARTY-NOTICES.txt
grep -q replay completions/shardlab.bash

python3 -m pip install --quiet --disable-pip-version-check --no-index --no-deps --force-reinstall "$dist"/*.whl
for program in ./shardlab shardlab; do
    "$program" check --loads "$checkout/examples/files/cluster-info.txt" >answer.txt
    grep -q '^uneven' answer.txt
    "$program" run quick >/dev/null
done
pytest --quiet "$checkout/python/tests"
