//! A whole answer, which is its body and the outcome of its gate, as a document or as JSON.

use serde::{Serialize, Serializer};
use shardlab_render::{Block, Document, Tone};

use super::Shown;
use crate::ask::{Answer, GateOutcome};
use crate::secrets::Replacements;

impl<Body: Shown> Answer<Body> {
    /// Keys are written whole if `shows_keys`. Otherwise their secrets are cut short.
    #[doc(hidden)]
    pub fn document(&self, shows_keys: bool) -> Document {
        let mut document = self.body.document();
        if let Some(gate) = &self.gate {
            let place = document.blocks.iter().take_while(|block| matches!(block, Block::Status(..))).count();
            if place == 0 {
                // The outcome takes the title's place.
                document.blocks.insert(0, Block::Paragraph(document.title.clone()));
            }
            document.blocks.insert(place, status_of(gate));
        }
        if !shows_keys {
            let replacements = Replacements::new(self.body.named_keys());
            document.edit_text(&|text| replacements.apply_to(text));
        }
        document
    }
}

fn status_of(gate: &GateOutcome) -> Block {
    let (tone, word) = match gate.blind_spot {
        Some(_) => (Tone::Doubtful, "gate not passed"),
        None if gate.passed() => (Tone::Good, "gate passed"),
        None => (Tone::Bad, "gate failed"),
    };
    Block::Status(tone, word, format!("{}.", gate.summary()))
}

impl<Body: Shown> Serialize for Answer<Body> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Gated<'a, Body> {
            #[serde(flatten)]
            body: &'a Body,
            gate: &'a Option<GateOutcome>,
        }
        if Body::HAS_GATE {
            Gated { body: &self.body, gate: &self.gate }.serialize(serializer)
        } else {
            self.body.serialize(serializer)
        }
    }
}
