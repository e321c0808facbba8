//! The JSON of `check --loads`. Its fields are named as those of `check` with keys.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use shardlab_core::alert::Alert;
use shardlab_core::measure::Balance;
use shardlab_import::loads::Absence;

use super::check_loads::CheckedLoads;
use super::keys::ReadKeys;
use crate::observed::{ObservedDiagnosis, ObservedFix};
use crate::{Cause, Status};

/// A quantity with one of these names would hide a field of its node.
const NODE_FIELDS: [&str; 5] = ["name", "weight", "up", "group", "predicted"];

#[derive(Serialize)]
pub(super) struct ObservedJson<'a> {
    status: Status,
    alerts: &'a [Alert],
    input: &'a ReadKeys,
    #[serde(flatten)]
    loads: Loads<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partitions: Option<Loads<'a>>,
    fixes: &'a [ObservedFix],
    findings: Vec<String>,
    read: &'a [String],
}

/// These are the loads of nodes or of shards, and the verdicts on them.
#[derive(Serialize)]
struct Loads<'a> {
    nodes: Vec<Node<'a>>,
    balance: BTreeMap<&'a str, Balance>,
    even: Option<bool>,
    cause: Option<Cause>,
    causes: BTreeMap<&'a str, Option<Cause>>,
    busiest: BTreeMap<&'a str, &'a str>,
}

#[derive(Serialize)]
struct Node<'a> {
    name: &'a str,
    weight: f64,
    up: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<&'a str>,
    #[serde(flatten)]
    quantities: BTreeMap<&'a str, Value>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    predicted: BTreeMap<&'a str, Option<f64>>,
}

impl<'a> ObservedJson<'a> {
    pub fn new(CheckedLoads { input, diagnosis, read, .. }: &'a CheckedLoads) -> Self {
        let warnings = &diagnosis.observed.warnings;
        let fixes = &diagnosis.fix_sentences();
        let alerts = &diagnosis.alerts.iter().map(|alert| alert.text.clone()).collect();
        let findings = [
            alerts,
            &diagnosis.verdicts,
            &diagnosis.even_verdicts,
            &diagnosis.notes,
            warnings,
            fixes,
            &diagnosis.to_collect,
        ];
        Self {
            status: diagnosis.status(),
            alerts: &diagnosis.alerts,
            loads: Loads::new(diagnosis),
            partitions: diagnosis.shards.as_deref().map(Loads::new),
            fixes: &diagnosis.fixes,
            input,
            read,
            findings: findings.into_iter().flatten().cloned().collect(),
        }
    }
}

impl<'a> Loads<'a> {
    fn new(diagnosis: &'a ObservedDiagnosis) -> Self {
        let (observed, columns) = (&diagnosis.observed, &diagnosis.columns);
        let names = observed.quantities.iter().map(|quantity| quantity.name.as_str());
        let names: Vec<_> = names.filter(|name| !NODE_FIELDS.contains(name)).collect();
        let mut nodes = Vec::new();
        for (index, node) in observed.nodes.iter().enumerate() {
            let predicted = columns
                .iter()
                .filter_map(|each| Some((each.quantity.name.as_str(), each.predicted.as_ref()?[index])));
            nodes.push(Node {
                name: &node.name,
                weight: node.weight,
                up: node.left_out_as != Some(Absence::Down),
                group: node.group.as_deref(),
                quantities: names.iter().map(|&name| (name, number(node.value(name)))).collect(),
                predicted: predicted.collect(),
            });
        }
        Self {
            nodes,
            balance: columns.iter().map(|each| (each.quantity.name.as_str(), each.balance)).collect(),
            even: diagnosis.is_even(),
            cause: diagnosis.worst().and_then(|worst| worst.cause),
            causes: diagnosis.judged().map(|each| (each.quantity.name.as_str(), each.cause)).collect(),
            busiest: columns
                .iter()
                .map(|each| (each.quantity.name.as_str(), observed.nodes[each.busiest].name.as_str()))
                .collect(),
        }
    }
}

/// A count is written without a point, and an unknown value as null.
fn number(value: Option<f64>) -> Value {
    match value {
        Some(value) if value as u64 as f64 == value => (value as u64).into(),
        _ => value.into(),
    }
}
