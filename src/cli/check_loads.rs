//! `shardlab check --loads`

use std::io;
use std::path::Path;

use super::check::Check;
use super::gate::{self, Gates};
use super::key_flags::{self, WithInput};
use super::observed_json::ObservedJson;
use super::output::{self, Csv, Format};
use super::progress::while_working;
use super::{json, own_file};
use crate::cluster::Cluster;
use crate::diagnose::observed::{ObservedDiagnosis, Setup, is_made_up};
use crate::error::{Context, Result, bail};
use crate::import::loads::{Choices, Observed};
use crate::input::{read_config, read_lossily};
use crate::report::observed as shown;
use crate::scheme::{Deployment, Scheme};
use crate::text::{counted, excerpt, listed, ratio};

/// This is what the cluster's flags name.
enum Given {
    Nothing,
    Scheme(Scheme),
    Nodes(Cluster),
    Deployment(Box<Deployment>),
}

impl Check {
    pub(super) fn judge_loads(&self) -> Result<()> {
        let (observed, mut inputs) = self.read_loads()?;
        let given = self.given(&observed)?;
        let has_placement = matches!(&given, Given::Deployment(deployment) if !is_made_up(deployment));
        if self.keys.is_given() && !has_placement {
            bail!(
                "keys predict loads only on the real layout; give --config, or --scheme with a file of the real \
                 --nodes and their tokens, if they have any"
            );
        }
        let keys = self.keys.load(self.cluster.proxy())?;
        let probe = key_flags::probe(keys.as_ref(), self.cluster.trial());
        let (setup, under) = match &given {
            Given::Nothing => (Setup::Nothing, String::new()),
            Given::Nodes(cluster) => (Setup::Nodes(cluster), String::new()),
            Given::Scheme(scheme) => (Setup::Scheme(scheme), format!(", under {scheme}")),
            Given::Deployment(real) => {
                (Setup::Deployment(real, &probe), format!(", under {}", real.scheme()))
            }
        };
        let title =
            format!("Observed loads of {}{under}", counted(observed.nodes.len() as u64, observed.noun));
        let diagnosis = while_working("checking", || ObservedDiagnosis::new(observed, setup, &self.by))?;
        for warning in &diagnosis.observed.warnings {
            output::warn_once(warning);
        }
        if keys.is_some() {
            inputs.extend(key_flags::describe(keys.as_ref()));
        }

        if let Some(path) = &self.html {
            own_file::replace(path, shown::page(&title, &inputs, &diagnosis)?.as_bytes()).in_file(path)?;
        }
        let printed = match self.output.choose() {
            Format::Table => print(&title, &inputs, &diagnosis),
            Format::Csv => {
                inputs.iter().for_each(|input| output::tell("note", input));
                print_csv(&diagnosis)
            }
            Format::Json => {
                json::print(&WithInput::new(keys.as_ref(), &ObservedJson::new(&diagnosis, &inputs)))
            }
        };
        self.gates_on_loads(&diagnosis).conclude(printed)
    }

    /// Returns all the files as one, and a sentence on each.
    fn read_loads(&self) -> Result<(Observed, Vec<String>)> {
        let from_pipe = self.loads.iter().filter(|path| path.as_os_str() == "-").count();
        if from_pipe + usize::from(self.keys.reads_standard_input()) > 1 {
            bail!("standard input can be read only once; save one of the inputs to a file");
        }
        let (mut all, mut inputs) = (None::<Observed>, Vec::new());
        for path in &self.loads {
            let (name, mut observed) =
                read_file(path, Choices { name_column: self.name_column.as_deref(), by: &self.by })?;
            for warning in observed.warnings.drain(..) {
                output::tell("warning", format_args!("{name}: {warning}"));
            }
            let quantities =
                Vec::from_iter(observed.quantities.iter().map(|quantity| quantity.name.as_str()));
            let nodes = counted(observed.nodes.len() as u64, observed.noun);
            inputs.push(format!(
                "{name}, as {}: {nodes}, with {}. {}",
                observed.format,
                listed(&quantities),
                observed.reading
            ));
            match &mut all {
                Some(all) => all.join(observed).at(name)?,
                None => all = Some(observed),
            }
        }
        Ok((all.unwrap_or_default(), inputs))
    }

    fn given(&self, observed: &Observed) -> Result<Given> {
        let source = self.cluster.has_nodes().then(|| self.cluster.source()).transpose()?;
        let count = self.cluster.node_count();
        if let Some(count) = count.filter(|&count| count != observed.nodes.len()) {
            bail!("--nodes is {count}, but the loads are of {}; leave --nodes out", observed.nodes.len());
        }
        // Nodes that were only counted have names that the loads do not.
        let given = match source.filter(|_| count.is_none()) {
            Some(source) if source.scheme.is_some() => {
                let deployment = self.copies.apply(source.telling_assumptions().deployment()?)?;
                return Ok(Given::Deployment(Box::new(deployment)));
            }
            Some(source) => Given::Nodes(source.cluster),
            None => self.cluster.scheme()?.map_or(Given::Nothing, Given::Scheme),
        };
        if self.copies.is_given() {
            bail!(
                "beside --loads, --replicas needs the real nodes; give --config, or --scheme with a file of --nodes"
            );
        }
        Ok(given)
    }

    fn gates_on_loads(&self, diagnosis: &ObservedDiagnosis) -> Gates {
        let mut gates = Gates::default();
        match (self.max_mean, diagnosis.worst()) {
            (Some(_), None) => {
                gates.blind_spot =
                    Some("the limit has nothing to judge, as no two nodes can be compared".into())
            }
            (Some(limit), Some(worst)) if gate::exceeds(worst.balance.max_mean, limit) => {
                gates.breaches.push(format!(
                    "max/mean by {} is {}, above --max-mean {limit}",
                    excerpt(&worst.quantity.name),
                    ratio(worst.balance.max_mean)
                ))
            }
            _ => {}
        }
        gates
    }
}

fn read_file(path: &Path, choices: Choices) -> Result<(String, Observed)> {
    let (name, text) = if path.as_os_str() == "-" {
        ("standard input".to_owned(), read_lossily(io::stdin()).at("standard input")?)
    } else {
        (path.display().to_string(), read_config(path)?)
    };
    let observed = Observed::from_text(&text, choices).at(&name)?;
    Ok((name, observed))
}

fn print(title: &str, inputs: &[String], diagnosis: &ObservedDiagnosis) -> Result<()> {
    output::answer(title, &diagnosis.verdicts)?;
    for view in shown::views(diagnosis) {
        let mut table = view.table();
        if let Some(worst) = view.diagnosis.worst() {
            let ratios = Vec::from_iter(view.shown.iter().map(|&node| worst.over_fair[node].unwrap_or(0.0)));
            output::add_bars(&mut table, &excerpt(&worst.quantity.name), &ratios);
        }
        output::captioned(&table)?;
    }
    output::list("What would help", &diagnosis.fix_sentences())?;
    output::list("What to collect next", &diagnosis.to_collect)?;
    output::list("Worth knowing", &diagnosis.notes)?;
    output::list("What was read", inputs)
}

fn print_csv(diagnosis: &ObservedDiagnosis) -> Result<()> {
    let observed = &diagnosis.observed;
    let predictions = Vec::from_iter(
        diagnosis
            .columns
            .iter()
            .filter_map(|column| Some((&column.quantity.name, column.predicted.as_ref()?))),
    );
    let mut header = vec!["name".to_owned(), "weight".to_owned()];
    header.extend(observed.quantities.iter().map(|quantity| quantity.name.clone()));
    header.extend(predictions.iter().map(|(name, _)| format!("predicted_{name}")));
    let mut csv = Csv::new(&Vec::from_iter(header.iter().map(String::as_str)))?;
    let cell = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
    for (index, node) in observed.nodes.iter().enumerate() {
        let mut row = vec![node.name.clone(), node.weight.to_string()];
        row.extend(observed.quantities.iter().map(|quantity| cell(node.value(&quantity.name))));
        row.extend(predictions.iter().map(|(_, loads)| cell(loads[index])));
        csv.row(&row)?;
    }
    csv.finish()
}
