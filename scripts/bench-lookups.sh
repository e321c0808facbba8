#!/usr/bin/env bash
# Times every lookup and build, and writes results/lookup/. It takes about twenty minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
# A folder of its own, so that every ratio is of this one run.
rounds=$(mktemp -d)
trap 'rm -rf "$rounds"' EXIT

# A busy neighbour slows a few seconds at a time, so each case keeps the best of three rounds.
for round in 1 2 3; do
    export CRITERION_HOME=$rounds/$round
    cargo bench --bench lookup
    for vectors in avx2 portable; do
        SHARDLAB_VECTORS=$vectors cargo bench --bench lookup -- '^(jump|rendezvous|modulo:hash=md5)/batch'
    done
done
python3 scripts/lookup-results.py "$rounds" results/lookup/timings.csv
cargo bench --bench charts
