//! `loads.csv`: what each master says of its own load.

use std::io::{self, Write};

use serde::Serialize;
use shardlab_core::error::Result;

use crate::survey::Survey;

/// A load is one row. The last two cells are empty unless the masters were watched.
#[derive(Serialize)]
pub(super) struct Load {
    node: String,
    pub keys: u64,
    memory: u64,
    maxmemory: u64,
    policy: String,
    pub requests: Option<u64>,
    pub cpu_seconds: Option<f64>,
}

/// Call this before `MONITOR`, whose buffers count as memory.
pub(super) fn read(survey: &mut Survey) -> Result<Vec<Load>> {
    let mut loads = Vec::new();
    for master in &mut survey.masters {
        let info = master.link.info(&["memory", "keyspace"])?;
        loads.push(Load {
            node: master.name.clone(),
            keys: info.keys(),
            memory: info.number("used_memory")?,
            maxmemory: info.number("maxmemory")?,
            policy: info.text("maxmemory_policy").replace(|c: char| !c.is_ascii_lowercase() && c != '-', ""),
            requests: None,
            cpu_seconds: None,
        });
    }
    Ok(loads)
}

pub(super) fn write(loads: &[Load], file: impl Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(file);
    for load in loads {
        table.serialize(load)?;
    }
    table.flush()
}
