#!/usr/bin/env bash
# Submits an experiment to Slurm as a job array of shards, and a merge that waits for them all.
# After a time limit or a lost node, submit it again: finished trials are kept.
set -euo pipefail

# Slurm runs a copy of this file for each job, so that arguments are never pasted into a script.
case ${1:-} in
--as-shard)
    exec "$2" run "${@:5}" --shard "$SLURM_ARRAY_TASK_ID/$3" --out "$4/$SLURM_ARRAY_TASK_ID" \
        --threads "${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}" --resume
    ;;
--as-merge)
    exec "$2" merge "$3"/*/*/ --out "$4"
    ;;
esac

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 2
}

[[ $# -ge 3 && $1 =~ ^[1-9][0-9]*$ ]] ||
    fail "usage: $0 SHARDS OUT EXPERIMENT [--trials N] [--seed N] [-- OPTIONS FOR sbatch]"
count=$1
out=$(realpath -m -- "$2")
shift 2
run=()
while [[ $# -gt 0 && $1 != -- ]]; do
    run+=("$1")
    shift
done
(($# == 0)) || shift

# An --array among the options is for the shards alone, or there would be as many merges.
indices=1-$count
options=()
while (($#)); do
    case $1 in
    -a | --ar | --arr | --arra | --array)
        (($# > 1)) || fail "$1 needs a value, such as 1-$count%2"
        indices=$2
        shift
        ;;
    --ar=* | --arr=* | --arra=* | --array=*) indices=${1#*=} ;;
    -a*) indices=${1#-a} ;;
    *) options+=("$1") ;;
    esac
    shift
done
IFS=, read -ra ranges <<<"${indices%\%*}"
for range in "${ranges[@]:-}"; do
    [[ $range =~ ^([1-9][0-9]{0,8})(-([1-9][0-9]{0,8})(:[0-9]+)?)?$ && ${BASH_REMATCH[3]:-${BASH_REMATCH[1]}} -le $count ]] ||
        fail "--array $indices must name shards from 1 to $count, as 1-$count%2 does"
done

# An index must be below MaxArraySize, which is 1001 unless the cluster says otherwise.
size=1001
if [[ $(scontrol show config 2>/dev/null) =~ MaxArraySize\ *=\ *([0-9]+) ]]; then
    size=${BASH_REMATCH[1]}
fi
((size > 1)) || fail "this Slurm allows no job arrays, as its MaxArraySize is $size; submit each shard by itself"
((count < size)) || fail "$count shards are too many for Slurm's MaxArraySize of $size; use at most $((size - 1))"

program=$(command -v "${SHARDLAB:-shardlab}") || fail "shardlab is not on the PATH; install it, or set SHARDLAB"

# Bad input is refused here, but not a lack of memory: the compute nodes may have more.
said=$("$program" run "${run[@]}" --shard "1/$count" --out "$out" --threads 1 --resume --dry-run 2>&1) ||
    [[ $said == *"of memory"* ]] || fail "${said#error: }"

name=$(basename -- "${run[0]}" .toml)
shards=$out/$name-in-$count-shards
mkdir -p "$shards"
logs=${shards//%/%%}
array=$(sbatch --parsable --job-name "$name" --output "$logs/%a.log" "${options[@]}" --array "$indices" \
    "$0" --as-shard "$program" "$count" "$shards" "${run[@]}")
merge=$(env -u SBATCH_ARRAY_INX sbatch --parsable --job-name "$name-merge" --output "$logs/merge.log" "${options[@]}" \
    --dependency "afterok:${array%;*}" --kill-on-invalid-dep yes "$0" --as-merge "$program" "$shards" "$out") ||
    fail "job ${array%;*} runs the shards, but the merge was refused; submit the same line again once they are done"
echo "Job ${array%;*} runs the shards, and job ${merge%;*} merges them. Their logs are in $shards."
