//! Random jobs on Slurm nodes that have owners, islands and divided GPUs.

use std::collections::BTreeSet;

use proptest::collection::vec;

use crate::engine::model::job::Job;
use crate::engine::model::slurm::request::ExclusiveTo;
use crate::engine::{Cluster, invariants};
use crate::properties::generate::one_of;
use crate::properties::{for_all, load, play, state};

const SITE: &str = r#"
node = [
    { name = "n[1-2]", cores = 4, memory = "8G", tags = ["all", "own"], islands = ["left"] },
    { name = "n3", cores = 4, memory = "8G", tags = ["all"], islands = ["right"] },
    { name = "g", cores = 8, memory = "8G", tags = ["all"], islands = ["right"], gpus = 2, resources = { shard = 8 } },
]
group = [{ name = "default", queueing = "conservative" }]
scheduler = [{ name = "default", keeps_to_islands = true, default_memory = "100M/cpu" }]
partition = [{ name = "all", default = true }, { name = "own", exclusive_user = true }]
"#;

const CHANGES: &[(u32, &str)] = &[
    (
        8,
        "submit j{1|2|3|4|5|6|7|8} --user {ada|ben} --queue --sbatch '-t {10|60} \
        {-c 1|-N 2|-n 6|--gres=shard:1|--gres=shard:3|--gres=gpu:1|--gres=gpu:2}{||| --exclusive=user| -p own}'",
    ),
    (1, "advance 15m"),
    (1, "finish j{1|2|3}"),
];

fn is_owner(job: &Job) -> bool {
    job.on().contains(&"own".into())
        || job.spec.sbatch().unwrap().exclusive_to == Some(ExclusiveTo::User)
}

fn requested(job: &Job, resource: &str) -> u64 {
    let gres = job.spec.sbatch().unwrap().gres.iter();
    gres.filter(|(name, _)| &**name == resource).map(|(_, count)| count).sum()
}

fn check(cluster: &Cluster) {
    for node in cluster.nodes.ids() {
        let jobs: Vec<_> =
            cluster.tasks_on(node).map(|task| &cluster.jobs[cluster.tasks[&task].job]).collect();
        let users: BTreeSet<_> = jobs.iter().map(|job| &job.spec.user).collect();
        assert!(users.len() < 2 || !jobs.iter().any(|job| is_owner(job)), "an owner shares a node");
        let total = |resource| jobs.iter().map(|job| requested(job, resource)).sum::<u64>();
        assert!(total("gpu") + total("shard").div_ceil(4) <= 2, "a GPU is given out twice");
    }
    for id in cluster.jobs.ids() {
        let nodes = cluster.tasks_of_job(id).map(|task| &cluster.nodes[cluster.tasks[&task].node]);
        let islands: BTreeSet<_> = nodes.map(|node| &node.spec.islands).collect();
        assert!(islands.len() < 2, "a job spans islands");
    }
}

#[test]
fn slurm_keeps_owners_apart_jobs_in_one_island_and_gpus_whole() {
    let first = ["submit j0 --user ada --sbatch '-t 30 -N 2'".to_owned()];
    for_all(80, vec(one_of(CHANGES), 1..16), |changes| {
        let mut cluster = play(load(SITE), &first);
        assert_eq!(cluster.tasks.len(), 2);
        for change in changes {
            cluster = play(cluster, &[change]);
            check(&cluster);
            invariants::check(&cluster);
        }
        let saved = state(&cluster);
        assert_eq!(state(&load(&saved)), saved);
    });
}
