//! `CLUSTER NODES` output and `nodes.conf`.

use std::collections::HashSet;

use super::config::{Config, Input, Reader};
use crate::cluster::{Cluster, Holdings, Node, parse_slot_range, slot_owners};
use crate::error::{Context, Result, bail};
use crate::scheme::REDIS_SLOTS;
use crate::text::counted;

pub(super) const READER: Reader =
    Reader { recognises: |text| text.lines().any(is_about_a_node), has_pools: false, read };

const FLAGS: [&str; 9] =
    ["myself", "master", "slave", "fail?", "fail", "handshake", "noaddr", "nofailover", "noflags"];

fn is_id(word: &str) -> bool {
    word.len() == 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_about_a_node(line: &str) -> bool {
    let fields: Vec<&str> = line.split_whitespace().collect();
    // Other configs hold SHA-1 digests too, but nginx ends such a line with a semicolon.
    matches!(fields[..], [id, address, _, ..] if is_id(id) && address.contains(':')) && !line.contains(';')
}

/// A `Master` is what one line says of a master node.
struct Master<'a> {
    id: &'a str,
    node: Node,
    is_myself: bool,
    is_suspected: bool,
    migrating_slots: usize,
}

fn read(input: &Input) -> Result<Config> {
    let mut masters = Vec::new();
    for (line, text) in (1..).zip(input.text.lines()) {
        masters.extend(master(text, line).at_line(line)?);
    }
    // redis-cli sees the node that it asked first, and then the others in the order of the file.
    masters.sort_by_key(|master| !master.is_myself);
    rename_stale_masters(&mut masters);

    let mut warnings = Vec::new();
    let migrating: usize = masters.iter().map(|master| master.migrating_slots).sum();
    if migrating > 0 {
        let slots = counted(migrating as u64, "slot");
        warnings.push(format!(
            "{slots} in migration; each is counted with its old master, though some keys may have left"
        ));
    }
    let mut cluster = Cluster::new(masters.into_iter().map(|master| master.node).collect())?;
    let unassigned = slot_owners(&cluster, REDIS_SLOTS)?.iter().filter(|owner| owner.is_none()).count();
    if unassigned > 0 {
        warnings
            .push(format!("{} unassigned, so some keys have no owner", counted(unassigned as u64, "slot")));
        cluster = cluster.with_unassigned_slots();
    }
    Ok(Config::new("redis-cluster".parse()?, cluster, warnings))
}

/// Reads one line. Returns `None` for a replica, or for a line that is not about a node.
fn master(text: &str, line: usize) -> Result<Option<Master<'_>>> {
    let fields: Vec<&str> = text.split_whitespace().collect();
    let (id, address, flags, slots) = match fields[..] {
        [] | ["vars", ..] => return Ok(None),
        // redis-cli prints this before its answer when it is given a password.
        ["Warning:", "Using", "a", "password", ..] => return Ok(None),
        [first, ..] if first.starts_with('#') => return Ok(None),
        [id, address, flags, _, _, _, _, "connected" | "disconnected", ref slots @ ..] if is_id(id) => {
            (id, address, flags, slots)
        }
        // The line is not shown, since it may be the command that was typed, with its password.
        _ => bail!("this is not a line of CLUSTER NODES; save the output again, unedited"),
    };
    let flags: Vec<&str> = flags.split(',').collect();
    if let Some(flag) = flags.iter().find(|flag| !FLAGS.contains(flag)) {
        return Err(crate::error::unknown("flag", flag, FLAGS));
    } else if !flags.contains(&"master") {
        return Ok(None);
    }
    let (migrating, owned): (Vec<&str>, Vec<&str>) = slots.iter().partition(|slot| slot.starts_with('['));
    let node = Node {
        // `fail?` is only one node's suspicion.
        up: !flags.contains(&"fail"),
        line: Some(line),
        ..Node::new(client_address(address))
    };
    let slots = owned.into_iter().map(parse_slot_range).collect::<Result<_>>()?;
    Ok(Some(Master {
        id,
        node: node.with_holdings(Holdings { slots, ..Holdings::default() }),
        is_myself: flags.contains(&"myself"),
        is_suspected: flags.contains(&"fail?"),
        migrating_slots: migrating.len(),
    }))
}

/// Returns the `ip:port` of `ip:port@bus,hostname,name=value`. A node that speaks only TLS has
/// port 0 there, and its real port in `tls-port`.
fn client_address(field: &str) -> String {
    let address = field.split(['@', ',']).next().unwrap_or(field);
    let tls_port = field.split(',').find_map(|part| part.strip_prefix("tls-port="));
    match (address.strip_suffix(":0"), tls_port) {
        (Some(host), Some(port)) => format!("{host}:{port}"),
        _ => address.to_owned(),
    }
}

/// A master that failed stays listed after its address has gone or been reused. Its id tells it apart.
fn rename_stale_masters(masters: &mut [Master]) {
    let (live, stale): (Vec<_>, Vec<_>) = masters
        .iter_mut()
        .partition(|master| master.node.up && !master.is_suspected && master.node.name != ":0");
    let mut taken: HashSet<String> = live.iter().map(|master| master.node.name.clone()).collect();
    for master in stale {
        if !taken.insert(master.node.name.clone()) {
            master.node.name += &format!("/{}", master.id);
        }
    }
}
