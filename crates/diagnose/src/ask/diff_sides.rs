//! The two deployments that a `Diff` names.

use std::sync::Arc;

use shardlab_core::cluster::{Match, Step};
use shardlab_core::error::{Context, Result, bail};
use shardlab_core::notice::Notices;
use shardlab_core::scheme::{Deployment, History, Scheme};
use shardlab_core::spec::Spec;
use shardlab_core::workload::file::Proxy;
use shardlab_import::{Source, warn_of_dropped_options};

use super::diff::Diff;

impl Diff {
    pub(super) fn has_other_nodes(&self) -> bool {
        self.to_nodes.is_some() || self.to_config.is_some()
    }

    /// Returns the column of a nodes file that the request uses, whatever the scheme does.
    fn column_used(&self) -> Option<&'static str> {
        (self.match_by == Match::Alias).then_some("alias")
    }

    fn to_scheme(&self) -> Result<Option<Scheme>> {
        self.to_scheme.as_deref().map(str::parse).transpose().at("--to-scheme")
    }

    /// Returns the deployment before the change, and its proxy. If either side numbers its nodes, both do, so that they match.
    pub(super) fn start(&self, notices: &mut Notices) -> Result<(Deployment, Option<Arc<Proxy>>)> {
        if self.match_by != Match::Name && !self.has_other_nodes() {
            bail!("--match pairs the nodes of two lists; add --to-nodes or --to-config, or leave it out");
        }
        // A column that only the second scheme uses is not there in vain.
        let to_scheme = self.to_scheme()?;
        let uses_alias = to_scheme.as_ref().is_some_and(|scheme| scheme.properties().uses_alias);
        let column = self.column_used().or(uses_alias.then_some("alias"));
        let mut source = self.subject.source_using(column, notices)?;
        source.assumptions.iter().for_each(|assumptions| notices.note(assumptions));
        if let Some(scheme) = to_scheme {
            source.cluster = scheme.with_own_names(source.cluster);
        }
        Ok((self.subject.with_copies(source.deployment()?)?, source.proxy))
    }

    /// Returns the deployment that the `to_…` fields name. Without them it is the one before.
    pub(super) fn target(&self, before: &Deployment, notices: &mut Notices) -> Result<Deployment> {
        let scheme = self.to_scheme()?;
        let spec = self.to_scheme.as_deref().map(str::parse::<Spec>).transpose()?;
        let has_config = self.subject.config.is_some();
        let spec_beside_config = self.subject.spec()?.filter(|_| has_config);
        let mut source = match (&self.to_config, &self.to_nodes) {
            (Some(path), _) => Source::from_config(
                path,
                "--to-pool",
                self.to_pool.as_deref(),
                self.subject.pool.as_deref(),
                notices,
            )?,
            (None, Some(nodes)) => Source::from_nodes("--to-nodes", nodes, self.subject.trial(), notices)?,
            (None, None) if scheme.is_none() => return Ok(before.clone()),
            (None, None) => Source::of_nodes(before.cluster().clone(), "--to-scheme".into()),
        };
        if source.listing.is_some() {
            let flag = if spec.is_some() { "--to-scheme" } else { "--scheme" };
            let source = self.subject.with_details(source)?.under(
                flag,
                spec.or(spec_beside_config).as_ref(),
                notices,
            )?;
            let scheme = source.scheme.unwrap_or_else(|| before.scheme().clone());
            return before
                .turned_into(scheme, &source.cluster.matched_to(before.cluster(), self.match_by))
                .at(source.origin);
        }
        if before.cluster().is_named_by_number() {
            source.cluster = source.cluster.named_by_number();
        }
        source.cluster = source.cluster.matched_to(before.cluster(), self.match_by);
        let is_listed =
            before.scheme().properties().history == History::Partitions && before.cluster().has_holdings();
        if let Some(spec) = spec.filter(|spec| is_listed && spec.kind == before.scheme().spec().kind) {
            let moved = before.turned_into(before.scheme().clone(), &source.cluster).at(source.origin)?;
            return self.with_options_set(moved, spec).at("--to-scheme");
        }
        if is_listed && scheme.is_some() && self.to_nodes.is_none() {
            source.cluster = source.cluster.without_holdings();
        }
        if scheme.is_none() && spec_beside_config.is_some() {
            source.scheme = None;
        }
        let configured = source.scheme.as_ref().or(has_config.then_some(before.scheme()));
        warn_of_dropped_options("--to-scheme", scheme.as_ref(), configured, notices);
        let scheme = scheme.or(source.scheme.take()).unwrap_or_else(|| before.scheme().clone());
        source.warn_of_misfits(&scheme, self.column_used(), notices);
        before.turned_into(scheme, &source.cluster).at(source.origin)
    }

    /// A listed cluster keeps its partitions and its other options, as under `--change set:…`.
    fn with_options_set(&self, mut deployment: Deployment, spec: Spec) -> Result<Deployment> {
        for (option, value) in spec.options {
            if deployment.scheme().with_option(&option, &value)?.spec() != deployment.scheme().spec() {
                deployment = deployment.take_step(Step::Set { option, value }, self.subject.trial())?.after;
            }
        }
        Ok(deployment)
    }
}
