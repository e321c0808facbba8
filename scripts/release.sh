#!/usr/bin/env bash
# Builds a source distribution, a wheel, and an archive of the program, into dist/ or the folder that is named.
# It needs Rust, Python and maturin. SHARDLAB names a release build of the program, if there is one already.
set -euo pipefail
mkdir -p "${1:-dist}"
out=$(cd "${1:-dist}" && pwd)
cd "$(dirname "$0")/.."
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
scratch=$(mktemp -d)
notices=$PWD/python/shardlab/THIRD-PARTY-NOTICES.txt
trap 'rm -rf "$scratch" "$notices"' EXIT

# The wheel is built from the source distribution, which shows that nothing is missing from that.
scripts/notices.py shardlab-python >"$notices"
maturin sdist --out "$scratch"
tar --touch -xzf "$scratch"/shardlab-*.tar.gz -C "$scratch"
mv "$scratch"/shardlab-*.tar.gz "$out"
(cd "$scratch"/shardlab-*/ && maturin build --out "$out")

if [[ -z ${SHARDLAB:-} ]]; then
    cargo build --release --locked --package shardlab
    SHARDLAB=$CARGO_TARGET_DIR/release/shardlab
fi
version=$("$SHARDLAB" --version)
name=shardlab-${version##* }-$(rustc --print host-tuple)
archive=$scratch/archive/$name
mkdir -p "$archive/completions"
cp "$SHARDLAB" LICENSE CHANGELOG.md "$archive"
"$SHARDLAB" man >"$archive/shardlab.1"
"$SHARDLAB" completions bash >"$archive/completions/shardlab.bash"
"$SHARDLAB" completions zsh >"$archive/completions/_shardlab"
"$SHARDLAB" completions fish >"$archive/completions/shardlab.fish"
scripts/notices.py shardlab >"$archive/THIRD-PARTY-NOTICES.txt"
tar -czf "$out/$name.tar.gz" -C "$scratch/archive" "$name"
ls "$out"
