//! The output of `ceph osd df`, with or without `tree`.

use std::collections::BTreeSet;

use shardlab_core::error::{Context, Result, bail};

use super::amounts::is_amount;
use super::columns::{Record, cells};
use super::observed::{Absence, Due, Kind, Observed, System, Unit};

const QUANTITIES: [(&str, &str); 9] = [
    ("REWEIGHT", "reweight"),
    ("SIZE", "size_bytes"),
    ("RAW USE", "bytes"),
    ("USE", "bytes"),
    ("DATA", "data_bytes"),
    ("OMAP", "omap_bytes"),
    ("META", "meta_bytes"),
    ("AVAIL", "available_bytes"),
    ("PGS", "pgs"),
];

pub(super) fn read(text: &str) -> Result<Observed> {
    let mut observed = Observed::new("ceph osd df", System::Ceph, Unit::Osd)
        .named_by("`ID`, the pgs from `PGS`, and the bytes from the space in use")
        .judging("pgs", Kind::Items, Some(Due::Reweights))
        .judging("bytes", Kind::Bytes, Some(Due::Reweights))
        .listing(&["data_bytes", "omap_bytes", "meta_bytes"], Kind::Bytes)
        .listing(&["reweight", "size_bytes", "available_bytes"], Kind::Detail);
    let mut headings = Vec::new();
    let mut classes = BTreeSet::new();
    for (line, text) in (1..).zip(text.lines()) {
        let mut cells = cells(text);
        match cells.first() {
            Some(first) if first == "ID" => headings = cells,
            // Totals have no id, and the buckets of a tree have negative ones.
            Some(first) if first.parse::<u32>().is_ok() => {
                if headings.get(1).is_some_and(|heading| heading == "CLASS")
                    && cells.get(1).is_some_and(|cell| is_amount(cell))
                {
                    cells.insert(1, String::new());
                }
                let record = Record::new(&headings, cells, "TYPE NAME").at_line(line)?;
                add_osd(&mut observed, &record).at_line(line)?;
                classes.insert(record.text("CLASS").to_owned());
            }
            _ => {}
        }
    }
    if classes.len() > 1 {
        observed.warnings.push(
            "the OSDs are of several device classes, and are compared by weight alone; if pools are tied to \
             classes, give one class at a time, as from `ceph osd df class hdd`"
                .into(),
        );
    }
    Ok(observed)
}

fn add_osd(observed: &mut Observed, record: &Record) -> Result<()> {
    let (Some(weight), Some(reweight)) = (record.number("WEIGHT")?, record.number("REWEIGHT")?) else {
        bail!("this row has no weight; save the output again, unedited");
    };
    let node = observed.new_node(&format!("osd.{}", record.text("ID")))?;
    record.copy_to(node, &QUANTITIES)?;
    node.weight = weight;
    node.disk_use =
        record.number("%USE")?.map(|percent| percent / 100.0).or(node.share("bytes", "size_bytes"));
    if reweight == 0.0 {
        node.left_out_as = Some(Absence::Other("out"));
    } else if !["", "up"].contains(&record.text("STATUS")) {
        node.left_out_as = Some(Absence::Down);
    }
    node.add_due("pgs", weight * reweight);
    node.add_due("bytes", weight * reweight);
    Ok(())
}
