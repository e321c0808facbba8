#!/usr/bin/env bash
# Times every lookup and build, and writes results/lookup/. It takes about five minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
# A folder of its own, so that every ratio is of this one run.
CRITERION_HOME=$(mktemp -d)
export CRITERION_HOME
trap 'rm -rf "$CRITERION_HOME"' EXIT

cargo bench --bench lookup
for vectors in avx2 portable; do
    SHARDLAB_VECTORS=$vectors cargo bench --bench lookup -- '^(jump|rendezvous|modulo:hash=md5)/batch'
done
python3 scripts/lookup-results.py "$CRITERION_HOME" results/lookup/timings.csv
cargo run --release -- plot results/lookup
