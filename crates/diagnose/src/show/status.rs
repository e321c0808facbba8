//! The first lines of `check`: the status, and then the alerts.

use shardlab_core::alert::{Alert, AlertKind};
use shardlab_core::notice::Notices;
use shardlab_core::text::counted;
use shardlab_render::{Block, Tone};

use crate::Status;

const MOST_ALERTS_OF_A_KIND: usize = 5;

pub(super) fn blocks(status: Status, alerts: &[Alert], unevenness: &str) -> Vec<Block> {
    let tone = match status {
        Status::Ok => Tone::Good,
        Status::Uneven | Status::Unknown => Tone::Doubtful,
        Status::AtRisk => Tone::Bad,
    };
    let mut blocks = vec![Block::Status(tone, status.name(), status.headline(alerts, unevenness))];
    for alike in alerts.chunk_by(|a, b| a.kind == b.kind) {
        let word = match alike[0].kind {
            AlertKind::Down => "down",
            AlertKind::Full => "full",
            AlertKind::OutOfSync => "out-of-sync",
            _ => "empty",
        };
        let (shown, others) = alike.split_at(alike.len().min(MOST_ALERTS_OF_A_KIND));
        blocks.extend(shown.iter().map(|alert| Block::Status(Tone::Bad, word, alert.text.clone())));
        if !others.is_empty() {
            let more = counted(others.len() as u64, "more node");
            blocks.push(Block::Status(Tone::Bad, word, format!("{more}; --format json lists all.")));
        }
    }
    blocks
}

/// CSV has no place for alerts, and its reader must not miss them.
pub(super) fn warn_of(alerts: &[Alert], notices: &mut Notices) {
    alerts.iter().take(MOST_ALERTS_OF_A_KIND).for_each(|alert| notices.warn(&alert.text));
}
