//! `check --loads`: the loads that were measured on each node.

use std::path::PathBuf;

use serde::{Serialize, Serializer};
use shardlab_core::alert::Alert;
use shardlab_core::cluster::Cluster;
use shardlab_core::error::{Context, Result, bail};
use shardlab_core::input::{self, is_standard_input, name_of, read_lossily};
use shardlab_core::notice::Notices;
use shardlab_core::scheme::{Deployment, Scheme};
use shardlab_core::text::{counted, excerpt, listed};
use shardlab_core::workload::Measure;
use shardlab_import::Source;
use shardlab_import::loads::{Choices, Observed};

use super::Answer;
use super::gate::{GateOutcome, Outage};
use super::keys::{Keys, ReadKeys};
use super::observed_json::ObservedJson;
use super::subject::Subject;
use crate::observed::{ObservedDiagnosis, Setup, is_made_up};
use crate::{Cause, Status};

/// Asks whether chance or the layout explains the loads that were measured.
///
/// ```
/// # use shardlab_diagnose as shardlab;
/// use shardlab::ask::CheckLoads;
///
/// let table = "node,keys\na,1000\nb,1010\nc,3000\n".to_owned();
/// let answer = CheckLoads { texts: vec![table], ..Default::default() }.answer()?;
/// assert_eq!(answer.body.cause(), Some(shardlab::Cause::Unexplained));
/// # Ok::<(), shardlab_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct CheckLoads {
    /// Files, each a table or a tool's output. `-` is standard input.
    pub loads: Vec<PathBuf>,
    /// More of the same, in memory.
    pub texts: Vec<String>,
    /// The column that names the nodes, by its heading or its number, where a table leaves that open.
    pub name_column: Option<String>,
    /// The quantities to judge. With none, those that the format leads with are.
    pub by: Vec<String>,
    /// Whatever is known of the cluster, which may be nothing.
    pub subject: Subject,
    /// Keys from which to predict the loads.
    pub keys: Keys,
    /// The limit on max/mean.
    pub max_mean: Option<f64>,
    /// The limit on the share that has no live owner or no quorum. Beside another limit, it is 0 by default.
    pub max_unserved: Option<f64>,
}

/// This is what a [`CheckLoads`] finds.
pub struct CheckedLoads {
    pub input: ReadKeys,
    pub(crate) diagnosis: ObservedDiagnosis,
    /// What was judged, in a few words.
    pub title: String,
    /// A sentence on each input, which says which column was taken for what.
    pub read: Vec<String>,
}

impl CheckedLoads {
    /// The answer in one word.
    pub fn status(&self) -> Status {
        self.diagnosis.status()
    }

    /// The dangers, which matter more than the balance.
    pub fn alerts(&self) -> &[Alert] {
        &self.diagnosis.alerts
    }

    /// The cause of the quantity with the highest max/mean, if its numbers can name one.
    pub fn cause(&self) -> Option<Cause> {
        self.diagnosis.worst()?.cause
    }
}

impl Serialize for CheckedLoads {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ObservedJson::new(self).serialize(serializer)
    }
}

/// This is what the subject names.
enum Given {
    Nothing,
    Scheme(Scheme),
    Nodes(Cluster),
    Deployment(Box<Deployment>),
}

impl CheckLoads {
    /// Reads the inputs, and judges them.
    pub fn answer(&self) -> Result<Answer<CheckedLoads>> {
        let mut notices = Notices::default();
        let (mut observed, mut read) = self.read_loads(&mut notices)?;
        let source = self.subject.has_nodes().then(|| self.subject.source(&mut notices)).transpose()?;
        let given = self.given(source.as_ref(), &observed)?;
        let of_config = source.iter().flat_map(|source| &source.alerts);
        let is_new = |alert: &&Alert| {
            observed.alerts.iter().all(|own| (own.kind, &own.node) != (alert.kind, &alert.node))
        };
        let of_config: Vec<Alert> = of_config.filter(is_new).cloned().collect();
        observed.alerts.extend(of_config);
        let has_placement = matches!(&given, Given::Deployment(deployment) if !is_made_up(deployment));
        if !matches!(self.keys, Keys::None) && !has_placement {
            bail!(
                "keys predict loads only on the real layout; give --config, or --scheme with a file of the real \
                 --nodes and their tokens, if they have any"
            );
        }
        let input = self.keys.read(source.and_then(|source| source.proxy).as_ref(), &mut notices)?;
        read.extend(input.describe());
        let probe = input.probe(self.subject.trial());
        let (setup, scheme) = match &given {
            Given::Nothing => (Setup::Nothing, None),
            Given::Nodes(cluster) => (Setup::Nodes(cluster), None),
            Given::Scheme(scheme) => (Setup::Scheme(scheme), Some(scheme)),
            Given::Deployment(real) => (Setup::Deployment(real, &probe), Some(real.scheme())),
        };
        let mut title =
            format!("Observed loads of {}", counted(observed.nodes.len() as u64, observed.noun()));
        title.extend(scheme.map(|scheme| format!(", under {scheme}")));
        let diagnosis = ObservedDiagnosis::new(observed, setup, &self.by)?;
        diagnosis.observed.warnings.iter().for_each(|warning| notices.warn(warning));

        let gate = self.gate(&diagnosis);
        Ok(Answer::new(CheckedLoads { input, diagnosis, title, read }, notices, gate))
    }

    fn gate(&self, diagnosis: &ObservedDiagnosis) -> Option<GateOutcome> {
        self.max_mean.or(self.max_unserved)?;
        let mut outcome = GateOutcome::default();
        match diagnosis.worst() {
            Some(worst) => {
                outcome.judge_max_mean(&excerpt(&worst.quantity.name), worst.balance.max_mean, self.max_mean)
            }
            None => {
                outcome.blind_spot =
                    Some("the limit has nothing to judge, as no two nodes can be compared".into())
            }
        }
        let space = [Measure::Space];
        let unserved = [(Measure::Space, diagnosis.observed.unserved)].into_iter().collect();
        outcome.judge_outage(Outage::Unserved, [&unserved], &space, self.max_unserved);
        diagnosis.of_layout.iter().for_each(|layout| outcome.judge_quorum(layout, &space, self.max_unserved));
        if let Some(mismatch) = &diagnosis.mismatch {
            outcome.blind_spot =
                Some(format!("the limit cannot be judged, since {mismatch}; use the same names in both"));
        }
        Some(outcome)
    }

    /// Returns all the inputs as one, and a sentence on each.
    fn read_loads(&self, notices: &mut Notices) -> Result<(Observed, Vec<String>)> {
        let from_pipe = self.loads.iter().filter(|path| is_standard_input(path)).count();
        if from_pipe + usize::from(self.keys.reads_standard_input()) > 1 {
            bail!("standard input can be read only once; save one of the inputs to a file");
        }
        let mut texts = Vec::new();
        for path in &self.loads {
            texts.push((name_of(path), input::open(path).and_then(read_lossily).at(name_of(path))?));
        }
        texts.extend((1..).zip(&self.texts).map(|(number, text)| (format!("text {number}"), text.clone())));

        let mut all: Option<Observed> = None;
        let mut read = Vec::new();
        for (name, text) in texts {
            let choices = Choices { name_column: self.name_column.as_deref(), by: &self.by };
            let mut observed = Observed::from_text(&text, choices).at(&name)?;
            observed.warnings.drain(..).for_each(|warning| notices.warn(format_args!("{name}: {warning}")));
            let quantities: Vec<&str> =
                observed.quantities.iter().map(|quantity| quantity.name.as_str()).collect();
            let nodes = counted(observed.nodes.len() as u64, observed.noun());
            read.push(format!(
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
        let Some(all) = all else { bail!("there are no loads; give a file or a text of them") };
        Ok((all, read))
    }

    fn given(&self, source: Option<&Source>, observed: &Observed) -> Result<Given> {
        let count = self.subject.node_count();
        if let Some(count) = count.filter(|&count| count != observed.nodes.len()) {
            bail!("--nodes is {count}, but the loads are of {}; leave --nodes out", observed.nodes.len());
        }
        // Nodes that were only counted have names that the loads do not.
        let given = match (source.filter(|_| count.is_none()), self.subject.spec()?) {
            (Some(source), _) if source.scheme.is_some() => {
                return Ok(Given::Deployment(Box::new(self.subject.with_copies(source.deployment()?)?)));
            }
            (Some(source), _) => Given::Nodes(source.cluster.clone()),
            (None, Some(spec)) => Given::Scheme(Scheme::from_spec(&spec).at("--scheme")?),
            (None, None) => Given::Nothing,
        };
        if self.subject.mentions_copies() {
            bail!(
                "beside --loads, --replicas needs the real nodes; give --config, or --scheme with a file of --nodes"
            );
        }
        Ok(given)
    }
}
