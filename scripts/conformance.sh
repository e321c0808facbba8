#!/usr/bin/env bash
# Compares shardlab with the real programs, on freshly drawn clusters and keys.
# It installs nothing, listens on loopback only, and stops what it starts. See --help.
# SHARDLAB names the program to use.
set -euo pipefail
cd "$(dirname "$0")/.."
if [[ -z ${SHARDLAB:-} ]]; then
    cargo build --release --quiet
    SHARDLAB=${CARGO_TARGET_DIR:-target}/release/shardlab
fi
PYTHONPATH=scripts exec python3 -B -u -m conformance --shardlab "$SHARDLAB" "$@"
