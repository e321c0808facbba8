//! The one list of config readers. A new reader is a file with a `READER`, and a line here.

use super::config::Reader;
use super::{haproxy, nginx, redis, twemproxy};
use crate::error::{Result, bail};

/// The first reader that recognises any line of a file reads it.
const READERS: &[Reader] = &[redis::READER, twemproxy::READER, nginx::READER, haproxy::READER];

pub(super) fn reader_for(text: &str) -> Result<&'static Reader> {
    for reader in READERS {
        if text.lines().map(without_comment).any(reader.recognises) {
            return Ok(reader);
        }
    }
    bail!(
        "this is not CLUSTER NODES output, a nutcracker.yml with `servers`, an nginx config with an \
         `upstream` or an haproxy.cfg with a `backend`; give the file that lists the servers"
    )
}

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim()
}
