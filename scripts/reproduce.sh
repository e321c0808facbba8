#!/usr/bin/env bash
# Checks that the code still gives the committed results. SHARDLAB names the program to use.
#
#   reproduce.sh            vnodes in full, and two trials of every experiment against stored digests
#   reproduce.sh --full     every experiment in full, which takes some minutes
#   reproduce.sh --record   stores new digests, after a change that is meant to alter results
set -euo pipefail
cd "$(dirname "$0")/.."
digests=$PWD/tests/fixtures/two-trials.sha256
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [[ -z ${SHARDLAB:-} ]]; then
    cargo build --release --locked
    SHARDLAB=target/release/shardlab
fi

# Times differ from run to run, so none are taken.
cp -R experiments "$scratch"
for experiment in experiments/*.toml; do
    grep -v '^timing = ' "$experiment" >"$scratch/$experiment"
done

run() {
    "$SHARDLAB" run --no-charts "$@" >/dev/null
}

digests_of_two_trials() {
    run "$scratch"/experiments/*.toml --trials 2 --out "$scratch/short"
    (cd "$scratch/short" && sha256sum -- */*.csv | LC_ALL=C sort -k 2)
}

compare_in_full() {
    for experiment in "$@"; do
        name=$(basename "$experiment" .toml)
        run "$scratch/$experiment" --out "$scratch/full"
        for summary in "results/$name"/*summary.csv "results/$name"/comparison.csv; do
            [[ -e $summary ]] || continue
            cmp "$scratch/full/$name/${summary##*/}" "$summary"
        done
        echo "$name: the committed summary is reproduced"
    done
}

case ${1:-} in
"")
    compare_in_full experiments/vnodes.toml
    digests_of_two_trials >"$scratch/digests"
    diff "$digests" "$scratch/digests"
    echo "two trials of every experiment match their digests"
    ;;
--full)
    compare_in_full experiments/*.toml
    ;;
--record)
    digests_of_two_trials >"$scratch/digests"
    cp "$scratch/digests" "$digests"
    ;;
*)
    echo "usage: $0 [--full | --record]" >&2
    exit 2
    ;;
esac
