//! The `name:value` lines of `INFO` and `CLUSTER INFO`.

use std::collections::BTreeMap;

use shardlab_core::error::{Result, error};

pub(super) struct Info(BTreeMap<String, String>);

/// A database is one line of the section `keyspace`, which lists only those that have keys.
pub(super) struct Database {
    pub number: u32,
    pub keys: u64,
    pub keys_that_expire: u64,
}

impl Info {
    pub fn new(text: &str) -> Self {
        let fields = text.lines().filter_map(|line| line.split_once(':'));
        Self(fields.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    /// A field that is absent is empty.
    pub fn text(&self, field: &str) -> &str {
        self.0.get(field).map_or("", String::as_str)
    }

    pub fn number(&self, field: &str) -> Result<u64> {
        self.text(field)
            .parse()
            .map_err(|_| error!("INFO has no `{field}`; check that the node is Redis or Valkey"))
    }

    /// This needs the section `replication`.
    pub fn is_of_master(&self) -> bool {
        self.text("role") == "master"
    }

    /// This needs the section `cpu`.
    pub fn cpu_seconds(&self) -> Option<f64> {
        let seconds = |field| self.text(field).parse::<f64>().ok();
        Some(seconds("used_cpu_sys")? + seconds("used_cpu_user")?)
    }

    pub fn databases(&self) -> Vec<Database> {
        let database = |(number, counts): (&str, &str)| {
            Some(Database {
                number: number.parse().ok()?,
                keys: part(counts, "keys")?,
                keys_that_expire: part(counts, "expires")?,
            })
        };
        self.starting_with("db").filter_map(database).collect()
    }

    /// Returns how many keys all the databases have.
    pub fn keys(&self) -> u64 {
        self.databases().iter().map(|database| database.keys).sum()
    }

    /// Returns how often each command has run. This needs the section `commandstats`.
    pub fn calls(&self) -> BTreeMap<String, u64> {
        let with_calls = |(name, counts): (&str, &str)| Some((name.to_owned(), part(counts, "calls")?));
        self.starting_with("cmdstat_").filter_map(with_calls).collect()
    }

    /// Returns the rest of each such field's name, and its value.
    fn starting_with<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value.as_str())))
    }
}

/// Returns one number of a value such as `keys=5,expires=0`.
fn part(value: &str, name: &str) -> Option<u64> {
    let (_, number) =
        value.split(',').filter_map(|part| part.split_once('=')).find(|(own, _)| *own == name)?;
    number.parse().ok()
}
