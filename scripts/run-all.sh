#!/usr/bin/env bash
# Runs every experiment again into results/, and renews the digests that reproduce.sh checks.
# Arguments go to `shardlab run`.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo run --release -- run experiments/*.toml "$@"
scripts/reproduce.sh --record
