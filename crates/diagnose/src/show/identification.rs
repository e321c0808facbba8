//! What `identify` shows.

use shardlab_core::error::Result;
use shardlab_core::group;
use shardlab_core::text::{and_list, counted, excerpt, percent};
use shardlab_render::{Block, CsvWriter, Document, TextTable};

use super::Shown;
use crate::ask::Identified;
use crate::identify::Identification;

impl Shown for Identified {
    fn document(&self) -> Document {
        let found = &self.found;
        let mut document = Document::new(format!(
            "{} on {}",
            counted(found.keys as u64, "key"),
            counted(self.nodes as u64, "node")
        ));
        document.push(Block::Paragraph(found.verdict.clone()));
        let Some(first) = found.candidates.first() else { return document };
        // Beside the best, rules that fit less well would only distract. JSON and CSV have them.
        let best = found.candidates.iter().take_while(|candidate| candidate.agreed == first.agreed);
        let (mut rows, mut notes) = (Vec::new(), Vec::new());
        for (number, candidate) in (1..).zip(best) {
            rows.push(vec![
                number.to_string(),
                candidate.scheme.clone(),
                percent(candidate.agreement),
                candidate.chance(),
            ]);
            if let Some((difference, names)) = candidate.with.as_ref().zip(candidate.nodes.as_ref()) {
                notes.push(format!("Rule {number} needs {difference}: {}.", names.join(", ")));
            }
            if !candidate.same_as.is_empty() && number == 1 {
                let others: Vec<_> = candidate.same_as.iter().map(|scheme| format!("`{scheme}`")).collect();
                notes.push(format!("On these nodes, rule {number} is the same as {}.", and_list(&others)));
            }
        }
        document.push(Block::Table(TextTable::new(
            "The rules that fit best",
            &["rule", "scheme", "agreement", "chance"],
            2,
            rows,
        )));
        document.push(Block::List("Worth knowing", notes));
        document.push_each(Block::Table, telling_keys(found));
        document
    }

    fn named_keys(&self) -> Vec<String> {
        self.found.disagreeing_keys.clone()
    }

    fn write_csv(&self, csv: &mut CsvWriter) -> Result<()> {
        csv.row(&["scheme", "with", "agreement", "p_value"])?;
        for candidate in &self.found.candidates {
            let agreement = candidate.agreement.to_string();
            let p_value = format!("{:e}", candidate.p_value);
            csv.row(&[
                &candidate.scheme,
                candidate.with.as_deref().unwrap_or_default(),
                &agreement,
                &p_value,
            ])?;
        }
        Ok(())
    }
}

fn telling_keys(found: &Identification) -> Option<TextTable> {
    let mut rows = Vec::new();
    for telling in &found.telling_keys {
        let numbered: Vec<_> = (1..).zip(&telling.nodes).collect();
        for (node, rules) in group::by_key(numbered, |&(_, node)| node) {
            let rules: Vec<_> = rules.iter().map(|(number, _): &(u32, _)| number.to_string()).collect();
            rows.push(vec![telling.key.clone(), excerpt(node), rules.join(", ")]);
        }
    }
    let caption = "To tell them apart, see where the client puts these keys, and add them to the file";
    (!rows.is_empty()).then(|| TextTable::new(caption, &["key", "goes to", "under rules"], 3, rows))
}
