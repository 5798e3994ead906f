//! Tests that a snapshot of Slurm gives the same cluster as its file, and that its objects keep
//! their names from one snapshot to the next.

use std::collections::BTreeMap;
use std::path::Path;

use crate::sources::slurm::{Outputs, snapshot};
use crate::sources::snapshot::{Object, Snapshot};

/// A site with one node, and these records of `scontrol show assoc_mgr`.
fn with_associations(records: &[&str]) -> Snapshot {
    let mut text =
        "NodeName=n CPUAlloc=0 CPUTot=8 RealMemory=8000 AllocMem=0 State=IDLE\n".to_owned();
    text += "Current Association Manager state\n";
    for record in ["Account=physics", "Account=biology"].iter().chain(records) {
        text += &format!("ClusterName=c {record}\n");
    }
    let mut outputs = Outputs::default();
    outputs.add("the outputs", &text).unwrap();
    snapshot(&outputs).unwrap()
}

/// The number of jobs that each quota allows, by its name.
fn job_limits(records: &[&str]) -> BTreeMap<String, Option<u64>> {
    let mut limits = BTreeMap::new();
    for (name, object) in with_associations(records).objects() {
        if let Object::Quota(quota) = object {
            limits.insert(name.to_string(), quota.jobs);
        }
    }
    limits
}

#[test]
fn a_users_quotas_in_two_accounts_keep_their_names() {
    let physics = "Account=physics UserName=ada(1) MaxJobs=1(0)";
    let biology = "Account=biology UserName=ada(1) MaxJobs=2(0)";
    let other = "Account=biology UserName=ben(2) MaxJobs=3(0)";
    let both = job_limits(&[physics, biology]);
    assert_eq!([both["ada~physics:user"], both["ada~biology:user"]], [Some(1), Some(2)]);
    assert_eq!(job_limits(&[biology, physics]), both);
    let mut with_other = job_limits(&[other, biology, physics]);
    assert_eq!(with_other.remove("ben"), Some(Some(3)));
    assert_eq!(with_other, both);
}

#[test]
fn a_user_keeps_its_path_beside_an_account_of_its_name_in_any_order() {
    let user = "Account=physics UserName=ada(1)";
    let account = "Account=ada ParentAccount=physics(2)";
    for records in [[user, account], [account, user]] {
        let snapshot = with_associations(&records);
        let is_account = |path: &str| {
            snapshot.objects().find_map(|(name, object)| match object {
                Object::Consumer(spec) if &**name == path => Some(spec.account),
                _ => None,
            })
        };
        assert_eq!(
            [is_account("physics/ada"), is_account("physics/ada~account")],
            [Some(false), Some(true)]
        );
    }
}

#[test]
fn a_snapshot_gives_the_same_cluster_as_its_file() {
    for folder in ["slurm", "slurm-snapshot"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(folder);
        snapshot(&Outputs::read(&[path]).unwrap()).unwrap().assert_survives_storing();
    }
}
