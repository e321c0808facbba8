#!/usr/bin/env bash
# Redraws every chart and report in results/ from the stored summaries. Pass --png for PNG files too.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo run --release -- plot results/*/ "$@"
