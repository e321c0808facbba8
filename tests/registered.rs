//! Schemes from outside the crate. They are registered for the whole process, so these tests have their own.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use shardlab::{Buckets, Error, Experiment, Result, RunOptions, check_contract, register, register_buckets};

type Row = BTreeMap<String, String>;

/// Runs an experiment on 2,000 keys, and returns the rows of one of its files.
fn rows(fields: &str, file: &str) -> Result<Vec<Row>> {
    let experiment =
        Experiment::from_toml(&format!("workload = [{{ kind = 'uniform', keys = 2000 }}]\n{fields}"))?;
    let (scratch, mut options) = (tempfile::tempdir()?, RunOptions::default());
    (options.out, options.charts) = (scratch.path().into(), false);
    let path = shardlab::run(&experiment, &options)?.join(file);
    Ok(csv::Reader::from_path(path).unwrap().deserialize().map(|row| row.unwrap()).collect())
}

/// Returns some columns of the rows of one scheme that count keys.
fn columns(rows: &[Row], kind: &str, names: &[&str]) -> Vec<Vec<String>> {
    let own = rows.iter().filter(|row| row["kind"] == kind && row["measure"] == "keys");
    let found: Vec<_> = own.map(|row| names.iter().map(|&name| row[name].clone()).collect()).collect();
    assert!(!found.is_empty(), "{kind}");
    found
}

fn broken_rule(spec: &str) -> String {
    check_contract(&spec.parse().unwrap()).unwrap_err().to_string()
}

/// The listing in Lamping and Veach's paper. It claims to lose only its last bucket if `ADMITS` is set.
#[derive(Clone)]
struct Jump<const ADMITS: bool>(u32);

impl<const ADMITS: bool> Buckets for Jump<ADMITS> {
    const CAN_ONLY_LOSE_LAST: bool = ADMITS;

    fn bucket(&self, mut hash: u64) -> u32 {
        let (mut bucket, mut next) = (0, 0);
        while next < u64::from(self.0) {
            bucket = next;
            hash = hash.wrapping_mul(2_862_933_555_777_941_757).wrapping_add(1);
            next = ((bucket + 1) as f64 * (2f64.powi(31) / ((hash >> 33) + 1) as f64)) as u64;
        }
        bucket as u32
    }

    fn add(&mut self) -> Result<u32> {
        self.0 += 1;
        Ok(self.0 - 1)
    }

    fn remove(&mut self, _bucket: u32) -> Result<()> {
        self.0 -= 1;
        Ok(())
    }

    fn bytes(&self) -> usize {
        0
    }
}

#[test]
fn a_copy_of_jump_is_renumbered_as_jump_is() {
    register_buckets("own-jump", &[], |_| Ok(Jump::<true>(0))).unwrap();
    let fields = "trials = 3\nnodes = 12\nscheme = [{ kind = ['jump', 'own-jump'], gap = ['swap', 'close'] }]
        scenario = [{ name = 's', steps = ['remove:2@random', 'fail:first', 'add:3', 'set:hash=md5', 'recover:all'] }]";
    let rows = rows(fields, "steps-summary.csv").unwrap();
    let names = ["step", "metric", "mean", "p05", "note"];
    assert_eq!(columns(&rows, "own-jump", &names), columns(&rows, "jump", &names));
}

#[test]
fn a_set_that_names_a_removed_bucket_stops_the_run() {
    register_buckets("careless", &[], |_| Ok(Jump::<false>(0))).unwrap();
    assert!(broken_rule("careless").contains("CAN_ONLY_LOSE_LAST"));
    for changes in
        ["changes = 'remove:first'", "scenario = [{ name = 's', steps = ['remove:first'] }]", "headroom = 1"]
    {
        let fields = format!("nodes = 5\nscheme = [{{ kind = 'careless' }}]\n{changes}");
        assert!(rows(&fields, "summary.csv").unwrap_err().to_string().contains("a live bucket"), "{changes}");
    }
}

/// A list of live buckets. It hands out the number that has been free longest, and it checks what it is told to remove.
#[derive(Clone, Default)]
struct Queue {
    live: VecDeque<u32>,
    free: VecDeque<u32>,
}

impl Buckets for Queue {
    fn bucket(&self, hash: u64) -> u32 {
        self.live[hash as usize % self.live.len()]
    }

    fn add(&mut self) -> Result<u32> {
        let bucket = self.free.pop_front().ok_or_else(|| Error::unsupported("it is full"))?;
        self.live.push_back(bucket);
        Ok(bucket)
    }

    fn remove(&mut self, bucket: u32) -> Result<()> {
        let place = self.live.iter().position(|&live| live == bucket).expect("only a live bucket is removed");
        self.free.extend(self.live.remove(place));
        Ok(())
    }

    fn bytes(&self) -> usize {
        0
    }
}

#[test]
fn a_set_is_timed_even_if_a_node_gets_another_bucket_back() {
    let capacity = 40;
    register_buckets("queue", &[], move |_| Ok(Queue { free: (0..capacity).collect(), ..Queue::default() }))
        .unwrap();
    let rows =
        rows("trials = 1\nnodes = 8\ntiming = true\nscheme = [{ kind = 'queue' }]", "times.csv").unwrap();
    assert_eq!(
        rows.iter().map(|row| &row["operation"]).collect::<Vec<_>>(),
        ["lookup", "lookup_batch", "build", "update"]
    );
}

#[test]
fn a_stateless_scheme_gets_a_note_where_its_nodes_were_renumbered() {
    register("by-place", &[], |setup| setup.table(setup.live().map(|(index, _)| index))).unwrap();
    let fields = "trials = 1\nnodes = 5\nscheme = [{ kind = 'by-place' }]
        changes = ['add:1', 'remove:last', 'replace:first', 'fail:last', 'remove:middle', 'fail:first']";
    let mut noted = columns(&rows(fields, "summary.csv").unwrap(), "by-place", &["change", "note"]);
    noted.retain(|row| row[1].contains("renumbered"));
    noted.dedup();
    assert_eq!(noted.iter().map(|row| &row[0]).collect::<Vec<_>>(), ["remove:middle", "fail:first"]);
}

#[test]
fn state_is_carried_through_a_scenario_but_not_to_another_option() {
    shardlab::register_stateful("counter", &[("by", "1")], |setup, count: &mut usize| {
        *count += setup.option::<usize>("by")?;
        setup.lookup(*count, |_| 0)
    })
    .unwrap();
    let fields = "trials = 2\nnodes = 3\nscheme = [{ kind = 'counter' }]
        scenario = [{ name = 's', steps = ['add:1', 'set:hash=md5', 'set:by=10', 'remove:last'] }]";
    let counts = columns(&rows(fields, "steps.csv").unwrap(), "counter", &["memory_bytes"]).concat();
    assert_eq!(counts, ["1", "2", "3", "10", "20"].repeat(2));
}

#[test]
fn copies_follow_the_schemes_own_order() {
    register("next-in-list", &[("stride", "1")], |setup| {
        let (nodes, stride) = (setup.cluster().nodes().len(), setup.option::<usize>("stride")?);
        setup.lookup_with_copies(0, move |hash, attempt| {
            (hash as usize % nodes + stride * attempt as usize) % nodes
        })
    })
    .unwrap();
    register("even-ring", &[], |setup| {
        setup.ring_with_copies(setup.live().map(|(index, _)| (u64::MAX / 6 * index as u64, index)))
    })
    .unwrap();
    let fields = "trials = 1\nnodes = 6\nreplicas = 2
        scheme = [{ kind = 'next-in-list', stride = [1, 3, 6] }, { kind = 'even-ring' }]";
    let rows = rows(fields, "summary.csv").unwrap();
    let chance = |scheme: &str| {
        let is_it = |row: &&Row| row["scheme"] == scheme && row["metric"] == "loss_chance";
        rows.iter().find(is_it).map(|row| row["mean"].as_str())
    };
    // Of the 15 pairs of nodes, 6 are neighbours and 3 are opposite.
    let schemes = ["next-in-list", "even-ring", "next-in-list:stride=3", "next-in-list:stride=6"];
    assert_eq!(schemes.map(chance), [Some("0.4"), Some("0.4"), Some("0.2"), None]);
    assert!(rows.iter().any(|row| row["note"].contains("no place for 2 copies")));
}

#[test]
fn the_contract_names_the_rule_that_is_broken() {
    register("only-first", &[], |setup| setup.table([0])).unwrap();
    assert!(broken_rule("only-first").contains("on 2 equal nodes, node 1 gets none"));

    register("all-nodes", &[], |setup| setup.table(0..setup.cluster().nodes().len())).unwrap();
    assert!(broken_rule("all-nodes").contains("weight 0"));

    register("declines", &[], |_| Err(Error::unsupported("no"))).unwrap();
    assert!(broken_rule("declines").contains("cannot be tested"));

    let calls = Mutex::new(0);
    register("restless", &[], move |setup| {
        let mut live: Vec<_> = setup.live().map(|(index, _)| index).collect();
        let mut calls = calls.lock().unwrap();
        *calls += 1;
        let turn = *calls % live.len();
        live.rotate_left(turn);
        setup.table(live)
    })
    .unwrap();
    assert!(broken_rule("restless").contains("a second try"));

    shardlab::register_stateful("shared", &[], |setup, live: &mut Arc<Mutex<Vec<usize>>>| {
        *live.lock().unwrap() = setup.live().map(|(index, _)| index).collect();
        let live = live.clone();
        setup.lookup(0, move |hash| live.lock().map(|live| live[hash as usize % live.len()]).unwrap())
    })
    .unwrap();
    assert!(broken_rule("shared").contains("a clone must share nothing"));
}
