//! The lines of `CLUSTER NODES`, whether a file holds them or a server has just sent them.

use std::ops::RangeInclusive;

use shardlab_core::cluster::parse_slot_range;
use shardlab_core::error::{Context, Result, bail, error, unknown};
use shardlab_core::input::tool_output::is_node_id;
use shardlab_core::text::excerpt;

const FLAGS: [&str; 9] =
    ["myself", "master", "slave", "fail?", "fail", "handshake", "noaddr", "nofailover", "noflags"];

/// A listed node is what one line says.
#[derive(Clone, Debug)]
pub struct ListedNode {
    pub line: usize,
    pub id: String,
    /// The `ip:port` that clients use.
    pub address: String,
    flags: Vec<&'static str>,
    is_connected: bool,
    /// The id of a replica's master.
    pub master: Option<String>,
    pub slots: Vec<RangeInclusive<u32>>,
    /// A node lists these only on its own line.
    pub marks: Vec<SlotMark>,
}

/// A mark says that a slot is half-way through a move.
#[derive(Clone, Debug, PartialEq)]
pub struct SlotMark {
    pub slot: u32,
    /// Whether the keys come to this node. Otherwise they leave it.
    pub is_importing: bool,
    /// The id of the node at the other end.
    pub peer: String,
}

impl ListedNode {
    pub fn is_master(&self) -> bool {
        self.flags.contains(&"master")
    }

    pub fn is_myself(&self) -> bool {
        self.flags.contains(&"myself")
    }

    /// Whether most masters agree that it is down.
    pub fn has_failed(&self) -> bool {
        self.flags.contains(&"fail")
    }

    /// Whether the node that wrote the listing, and so far no majority, takes it to be down.
    pub fn is_suspected(&self) -> bool {
        self.flags.contains(&"fail?")
    }

    /// Whether it is a replica that would stand for election if its master failed.
    pub fn could_take_over(&self) -> bool {
        let is_healthy = self.is_reachable() && self.is_connected && !self.is_suspected();
        !self.is_master() && is_healthy && !self.flags.contains(&"nofailover")
    }

    /// Whether it is a member of the cluster that has an address and has not failed.
    pub fn is_reachable(&self) -> bool {
        !self.has_failed() && !self.flags.contains(&"noaddr") && !self.flags.contains(&"handshake")
    }
}

pub fn listed_nodes(text: &str) -> Result<Vec<ListedNode>> {
    let mut nodes = Vec::new();
    for (line, text) in (1..).zip(text.lines()) {
        nodes.extend(read_line(text, line).at_line(line)?);
    }
    Ok(nodes)
}

/// Returns `None` for a line that is not about a node.
fn read_line(text: &str, line: usize) -> Result<Option<ListedNode>> {
    let fields: Vec<&str> = text.split_whitespace().collect();
    let (id, address, flags, master, link, slots) = match fields[..] {
        [] | ["vars", ..] => return Ok(None),
        // redis-cli prints this before its answer when it is given a password.
        ["Warning:", "Using", "a", "password", ..] => return Ok(None),
        [first, ..] if first.starts_with('#') => return Ok(None),
        [id, address, flags, master, _, _, _, link @ ("connected" | "disconnected"), ref slots @ ..]
            if is_node_id(id) =>
        {
            (id, address, flags, master, link, slots)
        }
        // The line is not shown, since it may be the command that was typed, with its password.
        _ => bail!("this is not a line of CLUSTER NODES; save the output again, unedited"),
    };
    let known_flag = |flag: &str| {
        FLAGS.into_iter().find(|known| *known == flag).ok_or_else(|| unknown("flag", flag, FLAGS))
    };
    let (marks, owned): (Vec<&str>, Vec<&str>) = slots.iter().partition(|slot| slot.starts_with('['));
    Ok(Some(ListedNode {
        line,
        id: id.to_owned(),
        address: client_address(address),
        flags: flags.split(',').map(known_flag).collect::<Result<_>>()?,
        is_connected: link == "connected",
        master: is_node_id(master).then(|| master.to_owned()),
        slots: owned.into_iter().map(parse_slot_range).collect::<Result<_>>()?,
        marks: marks.into_iter().map(read_mark).collect::<Result<_>>()?,
    }))
}

/// Reads `[slot->-id]` or `[slot-<-id]`.
fn read_mark(text: &str) -> Result<SlotMark> {
    let inside = text.trim_matches(['[', ']']);
    for (arrow, is_importing) in [("->-", false), ("-<-", true)] {
        if let Some((slot, peer)) = inside.split_once(arrow)
            && let Ok(slot) = slot.parse()
        {
            return Ok(SlotMark { slot, is_importing, peer: peer.to_owned() });
        }
    }
    Err(error!("`{}` is not the mark of a moving slot; save the output again, unedited", excerpt(text)))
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
