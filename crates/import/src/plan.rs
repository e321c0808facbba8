//! What `rebalance` printed: moves as CSV or JSON, or a reassignment for Kafka.

use serde::Deserialize;
use shardlab_core::error::{Result, bail, error};
use shardlab_core::input::delimited::{self, Row, find_header};
use shardlab_core::text::{excerpt, unguarded};

/// A saved plan has moves, or else the new replicas of a reassignment.
#[derive(Default)]
pub struct SavedPlan {
    pub moves: Vec<SavedMove>,
    pub reassignment: Vec<NewReplicas>,
    /// Whether it was made for generated keys, and so fits no real cluster.
    pub has_made_up_keys: bool,
}

#[derive(Deserialize)]
pub struct SavedMove {
    pub topic: Option<String>,
    #[serde(alias = "slot")]
    pub partition: usize,
    /// On Kafka this is `copy` or `leader`.
    pub kind: Option<String>,
    pub from: String,
    pub to: String,
    /// Only a row of CSV knows its line.
    #[serde(skip)]
    pub line: Option<usize>,
}

#[derive(Deserialize)]
pub struct NewReplicas {
    pub topic: String,
    pub partition: usize,
    pub replicas: Vec<u32>,
}

#[derive(Deserialize)]
struct PlanJson {
    moves: Option<Vec<SavedMove>>,
    partitions: Option<Vec<NewReplicas>>,
    made_up_keys: Option<bool>,
    #[serde(default)]
    input: serde_json::Value,
}

impl SavedMove {
    /// Puts the move's line, if it has one, in front of an error.
    pub fn blame<T>(&self, outcome: Result<T>) -> Result<T> {
        match self.line {
            Some(line) => outcome.map_err(|cause| cause.at_line(line)),
            None => outcome,
        }
    }
}

impl SavedPlan {
    pub fn from_text(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            bail!("the plan is empty; check that `shardlab rebalance` worked");
        }
        if text.trim_start().starts_with('{') { Self::from_json(text) } else { Self::from_csv(text) }
    }

    fn from_json(text: &str) -> Result<Self> {
        let plan: PlanJson = serde_json::from_str(text)
            .map_err(|cause| error!("{cause}; give what `shardlab rebalance` printed, unedited"))?;
        if plan.moves.is_none() && plan.partitions.is_none() {
            bail!("there are no `moves` and no `partitions`; give what `shardlab rebalance` printed");
        }
        // A plan from 0.2 shows made-up keys only by an input that has a workload and no files.
        let names_a_workload = plan.input.get("workload").is_some() && plan.input.get("files").is_none();
        Ok(Self {
            moves: plan.moves.unwrap_or_default(),
            reassignment: plan.partitions.unwrap_or_default(),
            has_made_up_keys: plan.made_up_keys.unwrap_or(names_a_workload),
        })
    }

    fn from_csv(text: &str) -> Result<Self> {
        let columns = |row: &Row| {
            Some([row.column("slot").or(row.column("partition"))?, row.column("from")?, row.column("to")?])
        };
        let no_header = || {
            error!("there is no header `slot,from,to`; make the plan with `shardlab rebalance --format csv`")
        };
        let rows = |separator| delimited::rows(text.as_bytes(), separator);
        let header = find_header(rows, |row| columns(row).map(|_| 1)).ok_or_else(no_header)?;
        let [number, from, to] = columns(&header.row).ok_or_else(no_header)?;
        let mut moves = Vec::new();
        for row in rows(header.separator).skip(header.titles + 1) {
            let cell = |column: usize| {
                String::from_utf8_lossy(unguarded(row.cell(column).unwrap_or_default().trim_ascii()))
                    .into_owned()
            };
            let optional = |name: &str| header.row.column(name).map(cell).filter(|text| !text.is_empty());
            let Ok(partition) = cell(number).parse() else {
                let cause = error!(
                    "`{}` is not the number of a slot or partition; make the plan again",
                    excerpt(&cell(number))
                );
                return Err(cause.at_line(row.line));
            };
            moves.push(SavedMove {
                topic: optional("topic"),
                partition,
                kind: optional("kind"),
                from: cell(from),
                to: cell(to),
                line: Some(row.line),
            });
        }
        Ok(Self { moves, ..Self::default() })
    }
}
