#!/usr/bin/env bash
# Fuzzes each target, or those named, for some seconds: run.sh [SECONDS [TARGET...]]. It needs cargo-fuzz.
set -euo pipefail
cd "$(dirname "$0")"
seconds=${1:-180}
targets=("${@:2}")
[[ ${#targets[@]} -gt 0 ]] || targets=(spec nodes config keys logs loads observed experiment results)
fixtures=../tests/fixtures

# Saves standard input in a target's corpus.
seed() {
    mkdir -p "corpus/$1"
    seeds=$((seeds + 1))
    cat >"corpus/$1/seed-$seeds"
}
seeds=0

for file in "$fixtures"/systems/*/*/nodes.csv ../experiments/nodes/*; do seed nodes <"$file"; done
while read -r file; do
    seed config <"$file"
done < <(find "$fixtures/systems" -name '*.conf' -o -name '*.cfg' -o -name '*.yml' -o -name before.txt -o -name ring.txt -o -name shards.txt)
for file in seeds/describe.txt "$fixtures"/configs/*/config; do seed config <"$file"; done
for config in seeds/logs/*.{conf,cfg} "$fixtures/configs/envoy-ring/config"; do
    for log in seeds/logs/*.log; do seed logs < <(cat "$config" && printf '\0' && cat "$log"); done
done
for file in "$fixtures"/loads/* seeds/describe.txt ../examples/files/{ring,cluster-info}.txt; do seed loads <"$file"; done
while read -r text; do seed loads < <(printf %b "$text"); done <seeds/tables.txt
seed observed < <(printf 'key,node\nuser:1,a\n"up{job=""api"", zone=""\\n""}",b\n{tag}:1,c\n')
for file in ../experiments/*.toml "$fixtures/format-1/study.toml"; do seed experiment <"$file"; done
while read -r spec; do
    seed spec < <(printf %s "$spec")
done <seeds/specs.txt
while read -r text; do
    seed keys < <(printf '\0%b' "$text")
    seed keys < <(printf '\0' && printf %b "$text" | gzip -n)
done <seeds/keys.txt
seed results < <(for file in manifest.toml summary.csv loads.csv arcs.csv; do
    grep -v -e ,space, -e ,requests, -e min_mean -e load_p -e heir -e variance "$fixtures/format-1/study/$file"
    printf '\0'
done)

# The parsers are safe Rust, so overflow checks find more than a sanitizer would, and need no nightly.
for target in "${targets[@]}"; do
    RAYON_NUM_THREADS=1 cargo fuzz run --sanitizer none --debug-assertions --release "$target" -- \
        -max_total_time="$seconds" -timeout=20 -rss_limit_mb=2048
done
