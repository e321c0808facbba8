//! The line for each master with which `redis-cli --cluster info` and `check` begin.

use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::text::grouped;

use super::observed::{Due, Kind, Observed, System, Unit};

const SLOTS: u64 = 16384;

pub(super) fn read(text: &str) -> Result<Observed> {
    let mut observed = Observed::new("redis-cli --cluster", System::Redis, Unit::Master)
        .named_by("the addresses, and the numbers from `keys` and `slots`")
        .judging("keys", Kind::Items, Some(Due::Slots))
        .listing(&["slots", "replicas"], Kind::Detail);
    for (line, text) in (1..).zip(text.lines()).filter(|(_, text)| text.contains("...) ->")) {
        add_master(&mut observed, text).at_line(line)?;
    }
    let slots: f64 = observed.nodes.iter().filter_map(|node| node.value("slots")).sum();
    observed.unserved = (1.0 - slots / SLOTS as f64).max(0.0);
    if slots != SLOTS as f64 {
        observed.warnings.push(format!(
            "the masters have {} slots, not 16,384, so one may be down or missing; the rest are compared",
            grouped(slots as u64)
        ));
    }
    Ok(observed)
}

fn add_master(observed: &mut Observed, line: &str) -> Result<()> {
    let words: Vec<_> = line.split_whitespace().collect();
    let [.., name, _id, "->", keys, "keys", "|", slots, "slots", "|", replicas, _] = words[..] else {
        bail!("this line of a master is not whole; save the output again, unedited");
    };
    let node = observed.new_node(name)?;
    for (quantity, count) in [("keys", keys), ("slots", slots), ("replicas", replicas)] {
        let count: u64 = count
            .parse()
            .map_err(|_| error!("the {quantity} are not a count; save the output again, unedited"))?;
        node.set(quantity, count as f64);
    }
    node.add_due("keys", node.values["slots"]);
    Ok(())
}
