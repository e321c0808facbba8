//! Bad input gets the place, the fix and status 2, and nothing is written.

use crate::sandbox::{SMALL, Sandbox};

#[test]
fn a_bad_experiment_names_the_line_and_the_fix() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("trials = 5", "trails = 5", &["line 2", "`trails`", "`trials`"]),
        ("trials = 5", "trials = 0", &["line 2", "from 1 to"]),
        ("trials = 5", "format = 2\nnovelty = 1", &["format 2", "upgrade"]),
        ("vnodes =", "trials = 3\nvnodes =", &["line 7", "move it above"]),
        ("\"ring\"", "\"ring:vnodes=3\"", &["line 7", "in `kind` too"]),
        ("vnodes =", "vnode =", &["line 7", "did you mean `vnodes`"]),
        ("\"ring\"", "\"rign\"", &["line 6", "unknown scheme", "did you mean `ring`"]),
        ("[4]", "[0]", &["line 3", "`nodes`", "from 1 to 1,000,000"]),
        ("[4]", "[4, 4]", &["line 3", "listed twice"]),
        ("[4]", "[\"gone.csv\"]", &["line 3", "gone.csv", "check the path"]),
        ("keys = 2000", "keys = 0", &["line 12", "`keys`", "from 1 to"]),
        ("keys = 2000", "keys = 2e9", &["line 12", "1,000,000,000"]),
        ("keys = 2000", "exponent = -1", &["line 12", "`exponent`", "from 0"]),
        ("keys = 2000", "key = \"same\"", &["line 12", "{i} or {uuid}"]),
        ("[1, 10, 100]", "{ from = 9, to = 1 }", &["line 7", "backwards", "{ from = 1, to = 9 }"]),
        ("[1, 10, 100]", "{ from = 1, to = 1e12 }", &["line 7", "over the limit"]),
        ("[1, 10, 100]", "90_000_000", &["line 5", "360,000,000 points"]),
        ("add:1", "reweight:first=-2", &["line 4", "weight -2", "positive"]),
        ("add:1", "remove:nobody", &["line 4", "no node is named `nobody`", "first, middle"]),
        ("[4]\nchanges = [\"add:1", "[1]\nchanges = [\"remove:last", &["line 4", "no live node"]),
        ("\"e\"", "\"../up\"", &["line 1", "single folder"]),
        ("\"e\"", "\"/tmp/e\"", &["line 1", "single folder"]),
        ("\"e\"", "\"..\"", &["line 1", "single folder"]),
    ];
    for (good, bad, phrases) in cases {
        let sandbox = Sandbox::with("e.toml", SMALL.replace(good, bad));
        // The sound experiment that comes first must not run either.
        sandbox.refuse("run quick e.toml", &[&["e.toml"], *phrases].concat());
        assert!(!sandbox.path("results").exists(), "{bad}");
    }
}

#[test]
fn a_bad_nodes_file_names_the_line_and_the_fix() {
    let cases: &[(&[u8], &[&str])] = &[
        (b"name,weight\na,1\nb,-1\n", &["line 3", "weight -1", "positive"]),
        (b"name,weight\na,1\nb,NaN\n", &["line 3", "weight NaN"]),
        (b"a\nb\na\n", &["line 3", "duplicate name", "line 1"]),
        (b"name,slots\na,0-9000\nb,9000-16383\n", &["line 3", "slot 9000 overlaps", "once"]),
        (b"name,slots\na,0-99\nb,200-16383\n", &["slots 100-199 are missing", "assign"]),
        (b"name,slots\na,0-16384\n", &["line 2", "slot 16384 does not exist"]),
        (b"name,weight\n", &["0 nodes"]),
        (b"name,weight\na,0\n", &["no node is live"]),
        (b"a\ncaf\xe9\n", &["line 2", "UTF-8"]),
    ];
    for (nodes, phrases) in cases {
        let sandbox = Sandbox::with("n.csv", nodes);
        sandbox.write("e.toml", "nodes = 'n.csv'\n[[scheme]]\nkind = 'slots'\n");
        for command in ["run e.toml", "locate --scheme slots --nodes n.csv key"] {
            sandbox.refuse(command, &[&["n.csv"], *phrases].concat());
        }
    }
}

#[test]
fn bad_flags_are_named() {
    let sandbox = Sandbox::new();
    sandbox.refuse("run vnode", &["did you mean `vnodes`"]);
    sandbox.refuse("run vnodes --trials 1000000", &["result rows", "100,000,000"]);
    sandbox.refuse("run quick quick", &["share a folder"]);
    sandbox.refuse("locate --scheme ring --nodes 0 key", &["--nodes", "from 1"]);
    sandbox.refuse("locate --scheme ring:hash=sha3 --nodes 3 key", &["--scheme", "sha1"]);
    sandbox.refuse("locate --scheme ring:label={node} --nodes 3 key", &["put {i} in the label"]);
    sandbox.refuse("plot .", &["has no manifest.toml"]);
}
