//! Recipes: a client library as a textbook scheme with its options set, and what catches its users out.

use std::sync::Arc;

use super::registry::{self, TEXTBOOK};
use super::{Algorithm, ChangeFacts, CopyRule, Facts, Kind, Properties, Setting, Tuning};
use crate::cluster::{Cluster, Transition};
use crate::error::{Result, error, unknown};
use crate::files::Files;
use crate::hash::KeyHash;
use crate::placement::Placement;
use crate::spec::{OptionInfo, Options, Spec};

/// A recipe describes a client as data. Any option of its textbook scheme can be given, and overrides the recipe's.
pub(super) struct Recipe {
    pub name: &'static str,
    pub summary: &'static str,
    /// The option that chooses a row, if there are several. Its default names the first.
    pub choice: Option<OptionInfo>,
    pub rows: &'static [Row],
    /// These hold for every row.
    pub pitfalls: &'static [&'static str],
    /// The textbook scheme's options that differ among the client's users, with their usual values.
    pub variations: &'static [OptionInfo],
    /// Whether its nodes are numbers, and not addresses.
    pub numbers_its_nodes: bool,
    /// Whether its users could move to hash slots, as those of Redis and memcached could.
    pub could_move_to_slots: bool,
    /// This is set if another client of the same name hashes some nodes otherwise. A `label` says which is meant.
    pub doubt_about_names: Option<NameDoubt>,
}

#[derive(Clone, Copy)]
pub(super) struct NameDoubt {
    pub applies_to: fn(&str) -> bool,
    pub warning: &'static str,
}

/// A row is one version or mode of a client.
pub(super) struct Row {
    /// The value of the recipe's `choice`.
    pub name: &'static str,
    pub spec: &'static str,
    pub pitfalls: &'static [&'static str],
    /// The options that the client itself lets its users set, each with how. More points are advised only if `vnodes` is one.
    pub how_to_set: &'static [(&'static str, &'static str)],
    pub sound_hashes: &'static [Setting],
    pub copy_rule: Option<CopyRule>,
    /// What the client makes of a server's name before it hashes it.
    pub hashed_name: Option<fn(&str) -> Result<String>>,
}

impl Row {
    pub const fn of(spec: &'static str) -> Self {
        Self {
            name: "",
            spec,
            pitfalls: &[],
            how_to_set: &[],
            sound_hashes: &[],
            copy_rule: None,
            hashed_name: None,
        }
    }

    /// Returns the textbook scheme, and the options that the row sets.
    fn parsed(&self) -> Result<(Kind, Spec)> {
        let spec: Spec = self.spec.parse()?;
        // A program's own scheme can never take one of these names.
        let kind = TEXTBOOK.iter().find(|kind| kind.name == spec.kind);
        Ok((*kind.ok_or_else(|| unknown("scheme", &spec.kind, []))?, spec))
    }
}

/// Returns the value that an option has under `spec`, or `None` if its kind has no such option.
fn value_under<'a>(kind: Kind, spec: &'a Spec, name: &str) -> Option<&'a str> {
    let option = kind.options.iter().find(|option| option.name == name)?;
    Some(spec.options.get(name).map_or(option.default, String::as_str))
}

impl Recipe {
    /// A recipe's own file gives the rest.
    pub const PLAIN: Self = Self {
        name: "",
        summary: "",
        choice: None,
        rows: &[],
        pitfalls: &[],
        variations: &[],
        numbers_its_nodes: false,
        could_move_to_slots: false,
        doubt_about_names: None,
    };

    /// Returns the recipe's entry in the registry, which is made once. An option has a default if all rows agree on it.
    pub fn kind(&self) -> Kind {
        let rows: Vec<_> = self.rows.iter().filter_map(|row| row.parsed().ok()).collect();
        let mut options: Vec<_> = self.choice.into_iter().collect();
        for &option in rows.iter().flat_map(|(kind, _)| kind.options) {
            if options.iter().any(|known| known.name == option.name) {
                continue;
            }
            let values: Vec<_> =
                rows.iter().map(|(kind, spec)| value_under(*kind, spec, option.name)).collect();
            let default = values[0].filter(|_| values.iter().all(|value| *value == values[0]));
            let variation = self.variations.iter().find(|variation| variation.name == option.name);
            options.push(OptionInfo {
                default: default.unwrap_or_default().to_owned().leak(),
                usual_values: variation.map_or(Vec::new, |variation| variation.usual_values),
                ..option
            });
        }
        let build = |options: &mut Options| registry::recipe_named(options.kind())?.build(options);
        Kind { name: self.name, summary: self.summary, options: options.leak(), build }
    }

    fn build(&'static self, options: &mut Options) -> Result<Arc<dyn Algorithm>> {
        let mut row = &self.rows[0];
        let mut overrides = options.spec().clone();
        if let Some(choice) = self.choice {
            row = options
                .choice(choice.name, &self.rows.iter().map(|row| (row.name, row)).collect::<Vec<_>>())?;
            overrides.options.remove(choice.name);
        }
        let (kind, recipe) = row.parsed()?;
        let mut spec = recipe.clone();
        for (name, value) in &overrides.options {
            if value_under(kind, &recipe, name).is_none() {
                let cause = error!(
                    "`{name}` is no option of a {}, which `{}` is here; leave it out",
                    kind.name, self.name
                );
                return Err(cause.about_option(name));
            }
            spec = spec.with(name, value);
        }
        let files = Files::default();
        let mut textbook_options = Options::new(&spec, kind.options, &files)?;
        let textbook = (kind.build)(&mut textbook_options)?;

        // An override is kept, in its canonical spelling, only if it differs from the recipe.
        let canonical = textbook_options.into_canonical();
        for name in overrides.options.keys() {
            let value_of = |spec| value_under(kind, spec, name).unwrap_or_default();
            options.read_or(name, value_of(&recipe), |given| {
                let value = Some(value_of(&canonical)).filter(|value| !value.is_empty());
                let is_implied = value_of(&recipe).is_empty();
                Ok(((), value.unwrap_or(if is_implied { "" } else { given }).to_owned()))
            })?;
        }
        let is_label_given = overrides.options.contains_key("label");
        Ok(Arc::new(Client { recipe: self, row, textbook, is_label_given }))
    }
}

/// A client places keys as its textbook scheme does, and gives advice of its own.
struct Client {
    recipe: &'static Recipe,
    row: &'static Row,
    textbook: Arc<dyn Algorithm>,
    is_label_given: bool,
}

impl Client {
    /// Returns the nodes under the names that the client hashes. A label of the user's own takes them as they are.
    fn as_hashed(&self, cluster: &Cluster) -> Result<Cluster> {
        match self.row.hashed_name.filter(|_| !self.is_label_given) {
            Some(hashed_name) => cluster.renamed(hashed_name),
            None => Ok(cluster.clone()),
        }
    }
}

impl Algorithm for Client {
    fn key_hash(&self) -> KeyHash {
        self.textbook.key_hash()
    }

    fn properties(&self) -> Properties {
        let textbook = self.textbook.properties();
        let Row { how_to_set, sound_hashes, copy_rule, .. } = *self.row;
        let can_set_points = how_to_set.iter().any(|(option, _)| *option == "vnodes");
        let tuning = Tuning {
            sound_hashes,
            more_points: textbook.tuning.more_points.filter(|_| can_set_points),
            even_shares: &[],
            could_move_to_slots: self.recipe.could_move_to_slots,
        };
        Properties { tuning, how_to_set, copy_rule, ..textbook }
    }

    fn numbers_its_nodes(&self) -> bool {
        self.recipe.numbers_its_nodes
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        self.textbook.check(&self.as_hashed(cluster)?)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        self.textbook.place(&self.as_hashed(cluster)?)
    }

    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        if self.row.hashed_name.is_some() {
            return self.place(&transition.after);
        }
        self.textbook.place_after(before, transition)
    }

    fn doubt_about_names(&self, cluster: &Cluster) -> Option<&'static str> {
        let doubt = self.recipe.doubt_about_names.filter(|_| !self.is_label_given)?;
        cluster.nodes().iter().any(|node| (doubt.applies_to)(&node.name)).then_some(doubt.warning)
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let mut facts = self.textbook.facts(cluster);
        facts.pitfalls.extend(self.row.pitfalls.iter().chain(self.recipe.pitfalls));
        facts
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        self.textbook.change_facts(transition)
    }
}
