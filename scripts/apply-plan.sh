#!/usr/bin/env bash
# Applies a plan from `shardlab rebalance --format csv` to a live Redis or Valkey Cluster, one slot at a time.
# After an interruption, run it again with the same plan. A password is best put in REDISCLI_AUTH.
# With --dry-run it checks the plan against the cluster, lists the moves, and changes nothing.
set -euo pipefail

KEYS_AT_ONCE=100
TIMEOUT_MS=60000
# A node that is busy for the moment is asked this many times, a second apart.
TRIES=30
# Each connection takes two file descriptors, of which there may be only 256.
MOST_CONNECTIONS=100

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
        --dry-run) is_dry_run=yes ;;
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

# These are by address. Starting redis-cli takes longer than moving a slot, so one is kept for each node.
declare -A requests_to replies_from
connections=0

connect() {
    local node=$1 other requests replies
    if ((connections >= MOST_CONNECTIONS)); then
        for other in "${!requests_to[@]}"; do
            disconnect "$other"
        done
    fi
    mkfifo "$pipes/requests" "$pipes/replies"
    "$client" "${options[@]}" -h "${node%:*}" -p "${node##*:}" --no-raw <"$pipes/requests" >"$pipes/replies" 2>&1 &
    exec {requests}>"$pipes/requests" {replies}<"$pipes/replies"
    rm "$pipes/requests" "$pipes/replies"
    requests_to[$node]=$requests
    replies_from[$node]=$replies
    connections=$((connections + 1))
}

disconnect() {
    local requests=${requests_to[$1]} replies=${replies_from[$1]}
    exec {requests}>&- {replies}<&-
    unset "requests_to[$1]" "replies_from[$1]"
    connections=$((connections - 1))
}

# Sets `reply` to what a node answers to one or more lines of commands.
# They go by standard input, where redis-cli reads its own quoting back, and no password shows.
exchange() {
    local node=$1 line
    [[ -n ${requests_to[$node]:-} ]] || connect "$node"
    # redis-cli itself answers the open quote, and that marks the end of the replies.
    printf '%s\n"\n' "$2" 2>/dev/null 1>&"${requests_to[$node]}" || true
    reply=
    while IFS= read -r -u "${replies_from[$node]}" line; do
        line=${line%$'\r'}
        [[ $line != "Invalid argument(s)" ]] || return 0
        # After a slow reply, redis-cli prints the time that it took.
        [[ $line == "("[0-9]*"s)" ]] || reply+=${reply:+$'\n'}$line
    done
    disconnect "$node"
}

# Does that, and asks again while the node is busy.
ask() {
    local try busy='^(\(error\) )?(ERR Target instance replied with error: )?(BUSY|LOADING|TRYAGAIN|NOREPLICAS|CLUSTERDOWN) '
    for ((try = 1; ; try++)); do
        exchange "$1" "$2"
        [[ $reply =~ $busy && $try -lt $TRIES ]] || break
        sleep 1
    done
}

# Sets `items` to the items of the array in `reply`, still in redis-cli's quoting.
take_items() {
    mapfile -t items <<<"$reply"
    items=("${items[@]#*) }")
}

expect() {
    ask "$1" "$2"
    [[ $reply =~ ^($3) || $reply =~ ^\(error\)\ ERR\ ($3) ]] || fail "$1 answered: $reply. Mend that, then run this again"
}

# These are by address, or by address and slot.
declare -A ids views is_master owns open_slots slot_counts room

# Records what a node says of itself and of the cluster.
inspect() {
    local node=$1 own_line flags slots range slot
    ask "$node" "CLUSTER MYID"
    [[ $reply =~ ^\"([0-9a-f]{40})\"$ ]] || refuse "$node answered: $reply"
    ids[$node]=${BASH_REMATCH[1]}
    ask "$node" "CLUSTER INFO"
    [[ $reply == *cluster_state:ok* ]] || refuse "$node answered: ${reply%%$'\n'*}; mend the cluster first"
    ask "$node" "CLUSTER NODES"
    views[$node]=$reply
    own_line=$(grep "^${ids[$node]} " <<<"$reply") || refuse "$node answered: $reply"
    read -r _ _ flags _ _ _ _ _ slots <<<"$own_line"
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
    ask "$1" "$2"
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
    ask "$node" "INFO keyspace"
    if grep -Eq '^db[1-9]' <<<"$reply"; then
        refuse "$node has keys outside database 0, which would be left behind; use CLUSTER MIGRATESLOTS"
    fi
}

check_target() {
    local node=$1 needed
    [[ -z ${checked[target $node]:-} ]] || return 0
    checked[target $node]=yes
    check_allowed "$node" "CLUSTER SETSLOT -1 STABLE"
    check_allowed "$node" "SELECT 0"
    check_allowed "$node" "RESTORE-ASKING any-key no-time no-value"
    ask "$node" "CONFIG GET min-replicas-to-write"
    if [[ $reply =~ \"([0-9]+)\"$ ]]; then
        needed=${BASH_REMATCH[1]}
        ask "$node" "INFO replication"
        if [[ $reply =~ min_slaves_good_slaves:([0-9]+) ]] && ((BASH_REMATCH[1] < needed)); then
            refuse "$node takes no writes, as it has fewer replicas than its min-replicas-to-write; mend that first"
        fi
    fi
    ask "$node" "INFO memory"
    if [[ $reply == *maxmemory_policy:noeviction* && $reply =~ used_memory:([0-9]+).*maxmemory:([1-9][0-9]*) ]]; then
        room[$node]=$((BASH_REMATCH[2] - BASH_REMATCH[1]))
    fi
}

# Sets `bytes` to an estimate of those in a slot, from the sizes of its first keys.
estimate_bytes() {
    local node=$1 slot=$2 items requests word sum=0 sampled=0
    bytes=0
    ask "$node" "CLUSTER GETKEYSINSLOT $slot $KEYS_AT_ONCE"
    [[ $reply =~ ^\ *1\) ]] || return 0
    take_items
    printf -v requests 'MEMORY USAGE %s\n' "${items[@]}"
    ask "$node" "${requests%$'\n'}"
    while read -r _ word; do
        if [[ $word =~ ^[0-9]+$ ]]; then
            sum=$((sum + word))
            sampled=$((sampled + 1))
        fi
    done <<<"$reply"
    ask "$node" "CLUSTER COUNTKEYSINSLOT $slot"
    if [[ $sampled != 0 && $reply =~ ^\(integer\)\ ([0-9]+)$ ]]; then
        bytes=$((sum * BASH_REMATCH[1] / sampled))
    fi
}

# Refuses a move that would fail, given the moves before it.
check_move() {
    local slot=$1 from=$2 to=$3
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

    if [[ -n ${checked[drained $to]:-} ]]; then
        ask "$to" "CONFIG GET cluster-allow-replica-migration"
        [[ $reply == *'"no"'* ]] ||
            refuse "$to would lose its last slot and turn into a replica before it gets slot $slot; put that move first"
    fi
    slot_counts[$to]=$((${slot_counts[$to]} + 1))
    slot_counts[$from]=$((${slot_counts[$from]} - 1))
    [[ ${slot_counts[$from]} != 0 ]] || checked[drained $from]=yes

    [[ -n ${room[$to]:-}${room[$from]:-} ]] || return 0
    estimate_bytes "$from" "$slot"
    [[ -z ${room[$from]:-} ]] || room[$from]=$((${room[$from]} + bytes))
    [[ -n ${room[$to]:-} && $bytes != 0 ]] || return 0
    room[$to]=$((${room[$to]} - bytes))
    [[ ${room[$to]} != -* ]] || refuse "$to would pass its maxmemory with the keys of slot $slot; raise that limit"
}

migrate_keys() {
    local slot=$1 from=$2 to=$3 items
    while ask "$from" "CLUSTER GETKEYSINSLOT $slot $KEYS_AT_ONCE" && [[ $reply =~ ^\ *1\) ]]; do
        take_items
        # While the source still has a key, its copy is the one that clients use.
        expect "$from" "MIGRATE ${to%:*} ${to##*:} \"\" 0 $TIMEOUT_MS REPLACE $login KEYS ${items[*]}" "OK|NOKEY"
    done
    [[ $reply == "(empty "* ]] || fail "$from answered: $reply. Mend that, then run this again"
}

move_slot() {
    local slot=$1 from=$2 to=$3
    ask "$to" "CLUSTER SETSLOT $slot IMPORTING ${ids[$from]}"
    if [[ $reply == OK ]]; then
        ask "$from" "CLUSTER SETSLOT $slot MIGRATING ${ids[$to]}"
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

is_dry_run=
if [[ ${1:-} == --dry-run ]]; then
    is_dry_run=yes
    shift
fi
[[ $# -ge 1 && -r $1 ]] || fail "usage: $0 [--dry-run] PLAN.csv [OPTIONS FOR redis-cli, such as --tls]"
client=$(command -v redis-cli || command -v valkey-cli) || fail "redis-cli is not on the PATH; install it, or valkey-cli"
read_options "${@:2}"
read_plan "$1"
pipes=$(mktemp -d)
trap 'rm -rf "$pipes"' EXIT
# A redis-cli that has ended shows in its reply.
trap '' PIPE

# The whole plan is checked against the cluster before anything changes.
for move in "${moves[@]}"; do
    read -r slot from to <<<"$move"
    [[ -n ${ids[$from]:-} ]] || inspect "$from"
    [[ -n ${ids[$to]:-} ]] || inspect "$to"
    check_move "$slot" "$from" "$to"
done

if [[ -n $is_dry_run ]]; then
    left=0
    for move in "${moves[@]}"; do
        read -r slot from to <<<"$move"
        if [[ -n ${owns[$to $slot]:-} ]]; then
            echo "slot $slot is on $to already"
        else
            echo "slot $slot would move from $from to $to"
            left=$((left + 1))
        fi
    done
    echo "dry run: $left of ${#moves[@]} slots would move, and nothing was changed"
    exit
fi

for at in "${!moves[@]}"; do
    read -r slot from to <<<"${moves[at]}"
    move_slot "$slot" "$from" "$to"
    echo "$((at + 1))/${#moves[@]}: slot $slot is on $to"
done
echo "done: ${#moves[@]} slots"
