#!/usr/bin/env bash
# Redraws every chart and report in results/ from the stored summaries. Pass --png for PNG files too.
set -euo pipefail
cd "$(dirname "$0")/.."
for manifest in results/*/manifest.toml; do
    cargo run --quiet --release -- plot "$(dirname "$manifest")" "$@"
done
cargo bench --bench charts -- "$@"
