#!/usr/bin/env bash
# Applies a plan from `shardlab rebalance --format csv` to a live Redis Cluster, one slot at a time.
# After an interruption, run it again with the same plan. A password goes in REDISCLI_AUTH.
set -euo pipefail

fail() {
    printf 'error: %s\n' "$*" | tr -d '\000-\011\013-\037\177' >&2
    exit 2
}

[[ $# -ge 1 && -r $1 ]] || fail "usage: $0 PLAN.csv [OPTIONS FOR redis-cli, such as --tls]"
plan=$1
options=("${@:2}")
KEYS_AT_ONCE=100
TIMEOUT_MS=60000

# The command goes by standard input, where redis-cli reads its own quoting back, and no password shows.
ask() {
    redis-cli "${options[@]}" -h "${1%:*}" -p "${1##*:}" --no-raw <<<"$2" 2>&1 || true
}

expect() {
    local reply
    reply=$(ask "$1" "$2")
    [[ $reply =~ ^($3) || $reply =~ ^\(error\)\ ERR\ ($3) ]] || fail "$1 answered: $reply. Mend that, then run this again"
}

quoted() {
    printf '"%s"' "$(printf %s "$1" | od -An -v -tx1 | tr -d '\n' | sed 's/ /\\x/g')"
}

migrate_keys() {
    local slot=$1 from=$2 to=$3 keys
    while keys=$(ask "$from" "CLUSTER GETKEYSINSLOT $slot $KEYS_AT_ONCE") && [[ $keys =~ ^\ *1\) ]]; do
        keys=$(sed -E 's/^ *[0-9]+\) //' <<<"$keys" | tr '\n' ' ')
        # While the source still has a key, its copy is the one that clients use.
        expect "$from" "MIGRATE ${to%:*} ${to##*:} \"\" 0 $TIMEOUT_MS REPLACE $login KEYS $keys" "OK|NOKEY"
    done
    [[ $keys == "(empty "* ]] || fail "$from answered: $keys. Mend that, then run this again"
}

move_slot() {
    local slot=$1 from=$2 to=$3 reply
    reply=$(ask "$to" "CLUSTER SETSLOT $slot IMPORTING ${ids[$from]}")
    if [[ $reply == OK ]]; then
        reply=$(ask "$from" "CLUSTER SETSLOT $slot MIGRATING ${ids[$to]}")
        if [[ $reply == *"not the owner"* ]]; then
            expect "$to" "CLUSTER SETSLOT $slot STABLE" OK
            fail "slot $slot is not on $from; make a new plan from a fresh CLUSTER NODES"
        fi
        [[ $reply == OK ]] || fail "$from answered: $reply. Mend that, then run this again"
        migrate_keys "$slot" "$from" "$to"
        expect "$to" "CLUSTER SETSLOT $slot NODE ${ids[$to]}" OK
    elif [[ $reply != *"already the owner"* ]]; then
        fail "$to answered: $reply. Mend that, then run this again"
    fi
    # A master that has lost its last slot may have become a replica.
    expect "$from" "CLUSTER SETSLOT $slot NODE ${ids[$to]}" "OK|Please use SETSLOT only with masters"
}

# The whole plan is checked, and every node reached, before anything changes.
address='[A-Za-z0-9:][A-Za-z0-9._:-]*:[0-9]+'
moves=()
line=0
while IFS= read -r row || [[ -n $row ]]; do
    line=$((line + 1))
    row=${row#$'\xef\xbb\xbf'}
    row=${row//[$'\r"']/}
    row=${row//[$';\t']/,}
    if [[ $row =~ ^([0-9]{1,5}),($address),($address)$ ]] && ((10#${BASH_REMATCH[1]} < 16384)); then
        moves+=("$((10#${BASH_REMATCH[1]})) ${BASH_REMATCH[2]} ${BASH_REMATCH[3]}")
    elif [[ ${row,,} != slot,from,to && -n ${row//,/} ]]; then
        fail "$plan: line $line is not SLOT,HOST:PORT,HOST:PORT; make the plan with shardlab rebalance --format csv"
    fi
done <"$plan"
((line > 0)) || fail "$plan is empty; check that shardlab rebalance worked"

declare -A ids
for move in "${moves[@]}"; do
    read -r _ from to <<<"$move"
    for node in "$from" "$to"; do
        [[ -n ${ids[$node]:-} ]] || ids[$node]=$(ask "$node" "CLUSTER MYID")
        [[ ${ids[$node]} =~ ^\"[0-9a-f]{40}\"$ ]] || fail "$node answered: ${ids[$node]}. Nothing was moved"
    done
done

login=${REDISCLI_AUTH:+AUTH $(quoted "${REDISCLI_AUTH:-}")}
for ((at = 0; at + 1 < ${#options[@]}; at++)); do
    if [[ ${options[at]} == --user && -n $login ]]; then
        login="AUTH2 $(quoted "${options[at + 1]}") $(quoted "$REDISCLI_AUTH")"
    fi
done

for at in "${!moves[@]}"; do
    read -r slot from to <<<"${moves[at]}"
    move_slot "$slot" "$from" "$to"
    echo "$((at + 1))/${#moves[@]}: slot $slot is on $to"
done
echo "done: ${#moves[@]} slots"
