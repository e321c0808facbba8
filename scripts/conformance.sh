#!/usr/bin/env bash
# Compares shardlab with the real programs, on freshly drawn clusters and keys.
# It installs nothing, listens on loopback only, and stops what it starts. See --help.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --release --quiet
PYTHONPATH=scripts exec python3 -B -u -m conformance --shardlab "${CARGO_TARGET_DIR:-target}/release/shardlab" "$@"
