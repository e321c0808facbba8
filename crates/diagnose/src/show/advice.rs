//! What `advise` shows.

use shardlab_core::error::Result;
use shardlab_core::notice::Notices;
use shardlab_core::text::{counted, percent, ratio, rounded, size};
use shardlab_render::{Block, CsvWriter, Document, TextTable};

use super::{DataFormat, Shown};
use crate::advice::{Advice, Choice};
use crate::ask::Advised;

impl Shown for Advised {
    fn document(&self) -> Document {
        let nodes = counted(self.live_nodes as u64, "node");
        let often = rounded(self.confidence * 100.0, 6);
        let mut document = Document::new(format!(
            "Target: max/mean at most {} on {nodes}, in {often}% of clusters",
            self.max_mean
        ));
        document.push_each(Block::Line, self.input.describe());
        let own_system = &self.findings[1..];
        if !own_system.is_empty() {
            document.push(Block::Paragraph(own_system.join(" ")));
        }
        document.push(Block::Paragraph(self.findings[0].clone()));
        if !self.options.is_empty() {
            let caption =
                if own_system.is_empty() { "Schemes that meet it" } else { "Other schemes that meet it" };
            let mut table = TextTable::new(
                caption,
                &["scheme", "max/mean", "memory"],
                1,
                self.options.iter().map(row).collect(),
            );
            table.headings.extend(
                [Advice::ADD, Advice::REMOVE].map(|change| ["moved by".to_owned(), change.to_owned()]),
            );
            document.push(Block::Table(table));
        }
        if self.draws > 0 {
            let clusters = counted(self.draws, "simulated cluster");
            document.push(Block::Line(format!(
                "Figures that depend on the nodes' names are from {clusters}; the others are exact."
            )));
        }
        document
    }

    fn named_keys(&self) -> Vec<String> {
        self.input.named_keys()
    }

    fn write_csv(&self, csv: &mut CsvWriter) -> Result<()> {
        let share = |moved: Option<f64>| moved.map(|moved| moved.to_string()).unwrap_or_default();
        csv.row(&["scheme", "max_mean", "memory_bytes", "moved_add", "moved_remove"])?;
        for choice in &self.options {
            csv.row(&[
                choice.scheme.clone(),
                choice.max_mean.to_string(),
                choice.memory_bytes.to_string(),
                share(choice.moved_add),
                share(choice.moved_remove),
            ])?;
        }
        Ok(())
    }

    fn tell_beside(&self, format: DataFormat, notices: &mut Notices) {
        if format == DataFormat::Csv && self.vnodes.is_none() {
            notices.warn(&self.findings[0]);
        }
    }
}

fn row(choice: &Choice) -> Vec<String> {
    let share = |moved: Option<f64>| moved.map_or("n/a".to_owned(), percent);
    vec![
        format!("{}{}", choice.scheme, if choice.splits_tags { " (splits tags)" } else { "" }),
        ratio(choice.max_mean),
        size(choice.memory_bytes as u64),
        share(choice.moved_add),
        share(choice.moved_remove),
    ]
}
