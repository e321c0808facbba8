//! What the targets share. Each parses its input, and then uses what it read if that is quick.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use shardlab::{Cluster, Deployment, Probe, Scheme, Trial, Workload};

/// A file's name in a folder of this process's own.
pub fn saved(name: &str, bytes: &[u8]) -> PathBuf {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    let path = FOLDER.path().join(Path::new(name));
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Whether a canonical spec asks for no large size, which would rightly take long.
pub fn is_modest(spec: &str) -> bool {
    spec.split(|c: char| !c.is_ascii_digit()).all(|digits| digits.len() <= 3)
}

/// Places a small cluster and changes it. Any owner must be one of its nodes.
pub fn exercise(scheme: &Scheme, cluster: &Cluster, change: &str) {
    if cluster.nodes().iter().map(|node| node.weight.max(1.0)).sum::<f64>() > 300.0 {
        return;
    }
    let Ok(before) = Deployment::new(scheme.clone(), cluster.clone()) else { return };
    let after = change.parse().and_then(|change| before.after(&change, Trial::default()));
    for deployment in after.iter().chain([&before]) {
        let owners = deployment.placement().locate_all(&["", "user:1", "{tag}x"]);
        assert!(owners.into_iter().flatten().all(|owner| owner < deployment.cluster().nodes().len()));
    }
}

/// Counts a workload on a few nodes. Every figure must be a number.
pub fn count(workload: &Workload) {
    let cluster = Cluster::generated(3, Trial::default()).unwrap();
    let deployment = Deployment::new("modulo".parse().unwrap(), cluster).unwrap();
    if let Ok(loads) = Probe::new(workload, Trial::default()).loads(&deployment) {
        assert!(loads.balance.iter().all(|(_, balance)| balance.cv.is_finite()));
    }
}
