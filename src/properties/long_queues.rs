//! Checks the starts that Slurm's queue plans against a plain search minute by minute, and the
//! estimates behind the jobs that it plans.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::engine::model::table::Id;
use crate::engine::timeline::start::Decision;
use crate::engine::{CancelToken, Cluster};
use crate::properties::{for_all, load};

const CPUS: i64 = 8;
const GIBIBYTES: i64 = 32;
const MINUTES: usize = 1000;

#[derive(Clone, Copy, Debug)]
struct Shape {
    nodes: usize,
    cpus: i64,
    gibibytes: i64,
    minutes: usize,
}

/// A Slurm cluster on which these jobs are pending, in this order. Each is named by its position.
fn cluster_with(nodes: usize, queueing: &str, jobs: &[Shape]) -> Cluster {
    let mut text = format!(
        "[cluster]\nsource = 'slurm'\nunmodelled = []\n[[scheduler]]\nname = 'default'\n\
         [[group]]\nname = 'default'\nqueueing = '{queueing}'\n\
         [[node]]\nname = 'n[1-{nodes}]'\ncores = {CPUS}\nmemory = '{GIBIBYTES}G'\n"
    );
    for (number, Shape { nodes, cpus, gibibytes, minutes }) in jobs.iter().enumerate() {
        text += &format!(
            "[[job]]\nname = '{number}'\nsbatch = '-N {nodes} -c {cpus} --mem={gibibytes}G -t {minutes}'\n\
             count = {nodes}\ngang = {}\ncores = {cpus}\nmemory = '{gibibytes}G'\n\
             duration = '{minutes}m'\nhold = true\nqueued = true\n",
            *nodes > 1
        );
    }
    load(&text)
}

/// The minute and the nodes of each job's start.
fn starts_minute_by_minute(nodes: usize, jobs: &[Shape]) -> Vec<(usize, Vec<usize>)> {
    let mut free = vec![[(CPUS, GIBIBYTES); MINUTES]; nodes];
    let mut starts = Vec::new();
    for job in jobs {
        let has_room = |minutes: &[(i64, i64)]| {
            minutes.iter().all(|&(cpus, gibibytes)| cpus >= job.cpus && gibibytes >= job.gibibytes)
        };
        let chosen_at = |start: usize| {
            let end = start + job.minutes;
            // Room that is free now must last a moment longer than the job.
            let fits = |&node: &usize| {
                let free = &free[node];
                has_room(&free[start..end]) && (has_room(&free[..=end]) || !has_room(&free[..end]))
            };
            let chosen: Vec<_> = (0..nodes).filter(fits).take(job.nodes).collect();
            (chosen.len() == job.nodes).then_some((start, chosen))
        };
        let (start, chosen) = (0..).find_map(chosen_at).unwrap();
        // A plan holds whole nodes.
        let taken = if start == 0 { (job.cpus, job.gibibytes) } else { (CPUS, GIBIBYTES) };
        for &node in &chosen {
            for (cpus, gibibytes) in &mut free[node][start..start + job.minutes] {
                *cpus -= taken.0;
                *gibibytes -= taken.1;
            }
        }
        starts.push((start, chosen));
    }
    starts
}

#[test]
fn each_job_is_planned_for_the_first_room_that_those_ahead_leave() {
    let shape = (1..=3usize, 1..=CPUS, 1..=GIBIBYTES, 1..=20usize)
        .prop_map(|(nodes, cpus, gibibytes, minutes)| Shape { nodes, cpus, gibibytes, minutes });
    for_all(40, (3..9usize, vec(shape, 5..40)), |(nodes, jobs)| {
        let cluster = cluster_with(nodes, "conservative", &jobs);
        let minute_and_nodes = |decisions: &Vec<Decision>| {
            let start = decisions[0].start().unwrap();
            let nodes = start.nodes.iter().map(|node| node.position()).collect();
            ((start.at - cluster.now()) as usize / 60, nodes)
        };
        let decisions = cluster.predict_all_starts(&CancelToken::default());
        let planned: Vec<(usize, Vec<usize>)> = decisions.values().map(minute_and_nodes).collect();
        assert_eq!(planned, starts_minute_by_minute(nodes, &jobs));
    });
}

/// The hours until the estimated start of the last job, which must wait.
fn hours_until_last(queueing: &str, jobs: &[Shape]) -> u64 {
    let cluster = cluster_with(2, queueing, jobs);
    let last = cluster.jobs.ids().last().unwrap();
    let decision = cluster.predict_next_start(last, &CancelToken::default()).unwrap();
    let Decision::Waits(_, Some(start)) = decision else { panic!("{decision:?}") };
    assert!(start.is_estimate);
    (start.at - cluster.now()) / 3600
}

#[test]
fn a_job_behind_those_that_are_planned_gets_an_estimate() {
    let hour_on = |cpus| Shape { nodes: 1, cpus, gibibytes: 1, minutes: 60 };
    // Two of these run at a time, far beyond the day that Slurm plans.
    assert_eq!(hours_until_last("conservative", &[hour_on(8); 601]), 300);
    // Eight of these run at a time, although a plan would give each a whole node.
    assert_eq!(hours_until_last("conservative", &[hour_on(2); 601]), 75);

    // The last job fits beside any other, but may overtake only once no more than 500 wait.
    let mut jobs = vec![hour_on(7); 600];
    jobs.push(hour_on(1));
    assert_eq!(hours_until_last("conservative", &jobs), 49);
    assert_eq!(hours_until_last("strict", &jobs), 299);
}
