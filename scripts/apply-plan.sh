#!/usr/bin/env bash
# Applies a plan from `shardlab rebalance --format csv` to a live Redis or Valkey Cluster, one slot at a time.
# After an interruption, run it again with the same plan. A password is best put in REDISCLI_AUTH.
set -euo pipefail

KEYS_AT_ONCE=100
TIMEOUT_MS=60000
# A node that is busy for the moment is asked this many times, a second apart.
TRIES=30

fail() {
    printf 'error: %s\n' "$*" | tr -d '\000-\011\013-\037\177' >&2
    exit 2
}

refuse() {
    fail "${1%.}. Nothing was moved"
}

quoted() {
    printf '"%s"' "$(printf %s "$1" | od -An -v -tx1 | tr -d '\n' | sed 's/ /\\x/g')"
}

# Sets `options` for redis-cli, and `login`, with which MIGRATE logs in to the target.
read_options() {
    local user='' password=${REDISCLI_AUTH:-${VALKEYCLI_AUTH:-}}
    options=()
    while (($#)); do
        case $1 in
        --tls | --insecure | -4 | -6) options+=("$1") ;;
        # These would change only how redis-cli answers.
        --no-auth-warning | --raw | --no-raw | -c | -e | -2 | -3) ;;
        -a | --pass | --user | -h | -p | -t | --name | --sni | --cacert | --cacertdir | --cert | --key | --tls-ciphers*)
            (($# > 1)) || refuse "$1 needs a value"
            case $1 in
            -a | --pass) password=$2 ;;
            --user) user=$2 ;;
            # The plan has the addresses.
            -h | -p) ;;
            *) options+=("$1" "$2") ;;
            esac
            shift
            ;;
        # An argument that is not understood may hold a password, so only the name of an option is shown.
        --*) refuse "the option ${1%%=*} cannot be used here; give only --user, -a and the options for TLS" ;;
        -*) refuse "the option ${1:0:2} cannot be used here; give only --user, -a and the options for TLS" ;;
        *) refuse "only options for redis-cli may follow the plan" ;;
        esac
        shift
    done
    login=
    if [[ -n $password ]]; then
        export REDISCLI_AUTH=$password VALKEYCLI_AUTH=$password
        login="AUTH $(quoted "$password")"
    fi
    if [[ -n $user ]]; then
        [[ -n $password ]] || refuse "--user needs a password; put it in REDISCLI_AUTH"
        options+=(--user "$user")
        login="AUTH2 $(quoted "$user") $(quoted "$password")"
    fi
}

# Sets `moves`, each of which is a slot, its source and its target.
read_plan() {
    local plan=$1 address='[A-Za-z0-9:][A-Za-z0-9._:-]*:[0-9]+' line=0 row slot line_of_slot=()
    moves=()
    while IFS= read -r row || [[ -n $row ]]; do
        line=$((line + 1))
        row=${row#$'\xef\xbb\xbf'}
        row=${row//[$'\r"']/}
        row=${row//[$';\t']/,}
        if [[ $row =~ ^([0-9]{1,5}),($address),($address)$ ]] && ((10#${BASH_REMATCH[1]} < 16384)); then
            slot=$((10#${BASH_REMATCH[1]}))
            [[ -z ${line_of_slot[slot]:-} ]] ||
                refuse "$plan: lines ${line_of_slot[slot]} and $line both move slot $slot; keep one"
            line_of_slot[slot]=$line
            moves+=("$slot ${BASH_REMATCH[2]} ${BASH_REMATCH[3]}")
        elif [[ ${row,,} != slot,from,to && -n ${row//,/} ]]; then
            fail "$plan: line $line is not SLOT,HOST:PORT,HOST:PORT; make the plan with shardlab rebalance --format csv"
        fi
    done <"$plan"
    ((line > 0)) || fail "$plan is empty; check that shardlab rebalance worked"
}

# Prints a node's reply to a command. A third argument of --raw gives a long text as its lines.
# The command goes by standard input, where redis-cli reads its own quoting back, and no password shows.
ask() {
    local reply try
    local busy='^(\(error\) )?(ERR Target instance replied with error: )?(BUSY|LOADING|TRYAGAIN|NOREPLICAS|CLUSTERDOWN) '
    for ((try = 1; ; try++)); do
        reply=$("$client" "${options[@]}" -h "${1%:*}" -p "${1##*:}" "${3:---no-raw}" <<<"$2" 2>&1) || true
        [[ $reply =~ $busy && $try -lt $TRIES ]] || break
        sleep 1
    done
    # After a slow reply, redis-cli prints the time that it took.
    sed -E -e 's/\r$//' -e '/^\([0-9.,]+s\)$/d' <<<"$reply"
}

expect() {
    local reply
    reply=$(ask "$1" "$2")
    [[ $reply =~ ^($3) || $reply =~ ^\(error\)\ ERR\ ($3) ]] || fail "$1 answered: $reply. Mend that, then run this again"
}

# These are by address, or by address and slot.
declare -A ids views is_master owns open_slots slot_counts room

# Records what a node says of itself and of the cluster.
inspect() {
    local node=$1 reply flags slots range slot
    reply=$(ask "$node" "CLUSTER MYID")
    [[ $reply =~ ^\"([0-9a-f]{40})\"$ ]] || refuse "$node answered: $reply"
    ids[$node]=${BASH_REMATCH[1]}
    reply=$(ask "$node" "CLUSTER INFO" --raw)
    [[ $reply == *cluster_state:ok* ]] || refuse "$node answered: ${reply%%$'\n'*}; mend the cluster first"
    views[$node]=$(ask "$node" "CLUSTER NODES" --raw)
    reply=$(grep "^${ids[$node]} " <<<"${views[$node]}") || refuse "$node answered: ${views[$node]}"
    read -r _ _ flags _ _ _ _ _ slots <<<"$reply"
    [[ $flags != *master* ]] || is_master[$node]=yes
    slot_counts[$node]=0
    read -ra slots <<<"$slots"
    for range in "${slots[@]}"; do
        if [[ $range =~ ^\[([0-9]+)-(.)-([0-9a-f]+)\]$ ]]; then
            open_slots[$node ${BASH_REMATCH[1]}]=${BASH_REMATCH[2]}${BASH_REMATCH[3]}
            continue
        fi
        for ((slot = ${range%-*}; slot <= ${range#*-}; slot++)); do
            owns[$node $slot]=yes
        done
        slot_counts[$node]=$((${slot_counts[$node]} + ${range#*-} - ${range%-*} + 1))
    done
}

# Refuses a command that the node has renamed, or does not allow. The command must be one that changes nothing.
check_allowed() {
    local reply
    reply=$(ask "$1" "$2")
    [[ $reply != *NOPERM* && $reply != *"unknown command"* ]] ||
        refuse "$1 does not allow ${2%% *}, which moving a slot needs. It answered: ${reply%%, with args*}"
}

declare -A checked
check_source() {
    local node=$1
    [[ -z ${checked[source $node]:-} ]] || return 0
    checked[source $node]=yes
    check_allowed "$node" "CLUSTER SETSLOT -1 STABLE"
    check_allowed "$node" "CLUSTER GETKEYSINSLOT 0 0"
    check_allowed "$node" "MIGRATE none 0 any-key no-database 0"
    if grep -Eq '^db[1-9]' <<<"$(ask "$node" "INFO keyspace" --raw)"; then
        refuse "$node has keys outside database 0, which would be left behind; use CLUSTER MIGRATESLOTS"
    fi
}

check_target() {
    local node=$1 needed memory
    [[ -z ${checked[target $node]:-} ]] || return 0
    checked[target $node]=yes
    check_allowed "$node" "CLUSTER SETSLOT -1 STABLE"
    check_allowed "$node" "SELECT 0"
    check_allowed "$node" "RESTORE-ASKING any-key no-time no-value"
    if [[ $(ask "$node" "CONFIG GET min-replicas-to-write" --raw) =~ ^min-replicas-to-write.([0-9]+)$ ]]; then
        needed=${BASH_REMATCH[1]}
        if [[ $(ask "$node" "INFO replication" --raw) =~ min_slaves_good_slaves:([0-9]+) ]] && ((BASH_REMATCH[1] < needed)); then
            refuse "$node takes no writes, as it has fewer replicas than its min-replicas-to-write; mend that first"
        fi
    fi
    memory=$(ask "$node" "INFO memory" --raw)
    if [[ $memory == *maxmemory_policy:noeviction* && $memory =~ used_memory:([0-9]+).*maxmemory:([1-9][0-9]*) ]]; then
        room[$node]=$((BASH_REMATCH[2] - BASH_REMATCH[1]))
    fi
}

# Prints an estimate of the bytes in a slot, from the sizes of its first keys.
bytes_in_slot() {
    local node=$1 slot=$2 count requests
    count=$(ask "$node" "CLUSTER COUNTKEYSINSLOT $slot" --raw)
    requests=$(ask "$node" "CLUSTER GETKEYSINSLOT $slot $KEYS_AT_ONCE" | sed -nE 's/^ *[0-9]+\) /MEMORY USAGE /p')
    ask "$node" "$requests" --raw |
        awk -v count="$count" '/^[0-9]+$/ { sum += $1; n++ } END { printf "%.0f\n", n ? sum / n * count : 0 }'
}

# Refuses a move that would fail, given the moves before it.
check_move() {
    local slot=$1 from=$2 to=$3 bytes
    local replan="make a new plan from a fresh CLUSTER NODES"
    [[ ${ids[$from]} != "${ids[$to]}" ]] || refuse "slot $slot would move from $from to the same node; $replan"
    [[ ${views[$from]} == *"${ids[$to]} "* && ${views[$to]} == *"${ids[$from]} "* ]] ||
        refuse "$from and $to do not know each other; $replan"
    [[ -n ${is_master[$to]:-} ]] || refuse "$to is not a master; $replan"
    # An earlier run may have moved the slot.
    [[ -z ${owns[$to $slot]:-} ]] || return 0
    [[ -n ${is_master[$from]:-} ]] || refuse "$from is not a master; $replan"
    [[ -n ${owns[$from $slot]:-} ]] || refuse "slot $slot is not on $from; $replan"
    local leaving=">${ids[$to]}" arriving="<${ids[$from]}"
    [[ ${open_slots[$from $slot]:-$leaving} == "$leaving" && ${open_slots[$to $slot]:-$arriving} == "$arriving" ]] ||
        refuse "slot $slot is half-way through another move; finish that, as redis-cli --cluster fix does"
    check_source "$from"
    check_target "$to"

    if [[ -n ${checked[drained $to]:-} && $(ask "$to" "CONFIG GET cluster-allow-replica-migration") != *'"no"'* ]]; then
        refuse "$to would lose its last slot and turn into a replica before it gets slot $slot; put that move first"
    fi
    slot_counts[$to]=$((${slot_counts[$to]} + 1))
    slot_counts[$from]=$((${slot_counts[$from]} - 1))
    [[ ${slot_counts[$from]} != 0 ]] || checked[drained $from]=yes

    [[ -n ${room[$to]:-}${room[$from]:-} ]] || return 0
    bytes=$(bytes_in_slot "$from" "$slot")
    [[ -z ${room[$from]:-} ]] || room[$from]=$((${room[$from]} + bytes))
    [[ -n ${room[$to]:-} && $bytes != 0 ]] || return 0
    room[$to]=$((${room[$to]} - bytes))
    [[ ${room[$to]} != -* ]] || refuse "$to would pass its maxmemory with the keys of slot $slot; raise that limit"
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
    expect "$from" "CLUSTER SETSLOT $slot NODE ${ids[$to]}" "OK|Please use SETSLOT only with (masters|primaries)"
}

[[ $# -ge 1 && -r $1 ]] || fail "usage: $0 PLAN.csv [OPTIONS FOR redis-cli, such as --tls]"
client=$(command -v redis-cli || command -v valkey-cli) || fail "redis-cli is not on the PATH; install it, or valkey-cli"
read_options "${@:2}"
read_plan "$1"

# The whole plan is checked against the cluster before anything changes.
for move in "${moves[@]}"; do
    read -r slot from to <<<"$move"
    [[ -n ${ids[$from]:-} ]] || inspect "$from"
    [[ -n ${ids[$to]:-} ]] || inspect "$to"
    check_move "$slot" "$from" "$to"
done

for at in "${!moves[@]}"; do
    read -r slot from to <<<"${moves[at]}"
    move_slot "$slot" "$from" "$to"
    echo "$((at + 1))/${#moves[@]}: slot $slot is on $to"
done
echo "done: ${#moves[@]} slots"
