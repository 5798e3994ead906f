//! Random commands and questions on ordered queues, reservations and Slurm.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::engine::commands::settle;
use crate::engine::{CancelToken, invariants};
use crate::language::parse;
use crate::properties::generate::{NODE, any_change, history_on, line, one_of};
use crate::properties::{for_all, load, play, state};
use crate::workspace::{Origin, Workspace};

const QUEUE_CHANGES: &[(u32, &str)] = &[
    (
        8,
        "submit j{1|2|3|4|5|6} --count {1|1|2|4} --cores {1|2|4} --queue{| --duration 10m| --duration 1h}\
        {||| --estimate 20m}{||| --together| --gang}{|||| --priority 1}{||||| --hold| --arrives 2026-01-01T00:30:00Z}\
        {||||| --reservation r1}",
    ),
    (3, "group set default --queueing {greedy|strict|backfill|conservative}"),
    (
        3,
        "reservation {add|add|set} r{1|2} --nodes {n1|n2|n[1-2]}{| --from 2026-01-01T00:20:00Z}\
        {| --to 2026-01-01T01:00:00Z}{||| --cores 2}",
    ),
    (1, "reservation remove r{1|2}"),
    (4, "{delete|finish|release|finish --count 1} {j1|j2|j3|j4|'j*'}"),
    (
        2,
        "configure j{1|2|3} {--hold|--hold=false|--arrives 2026-01-01T00:45:00Z|--duration 2m|--priority 3} --queue",
    ),
    (1, "rescale j{1|2|3} {1|3} --queue"),
    (1, "quota {add|set} q {--jobs 2|--nodes 1|--time 15m|--each user --cores 4}"),
    (3, "advance {1m|10m|47m}"),
];

const SLURM_CHANGES: &[(u32, &str)] = &[
    (
        8,
        "sbatch --apply --uid {stars|student|genome} {-c 2|-c 7 --mem=9G|-N 2 -n 9|-N 2 --exclusive|-p gpu --gres=gpu:1|-p gpu --gpus=3 --cpus-per-gpu=2|-p gpu --gpus=2 -n 5|-n 3 --ntasks-per-core=1}\
        {| -t 30| -t 5:00:00}{||| --array=2-6:2%2}{|||| --hold| --dependency=afterok:102| --reservation=lab| -q short}",
    ),
    (6, "{delete|delete|finish|release|finish --count 1} {101|103|105|106|107|new1|new2|'*'}"),
    (
        2,
        "configure {101|105|106|new1} {--hold|--hold=false|--priority 5|--duration 10m|--cores 4} --queue",
    ),
    (1, "{rescale 106 2|rescale 101 2|clone 107 copy|clone 101 copy} --queue"),
    (4, "node {fail|recover|drain|drain --force|uncordon|remove --force} {cn01|cn04|cn05|gpu01}"),
    (1, "node add cn07 --like cn06"),
    (
        2,
        "reservation {add|set} lab --nodes {cn05|cn06}{| --from 2026-03-02T10:00:00Z}{|| --cores 4}",
    ),
    (1, "reservation remove {lab|firmware}"),
    (2, "quota {add q --cores 200|add q --jobs 3|set teaching --cores 4|remove teaching}"),
    (
        1,
        "partition set batch {--state down|--state up|--max-time 1h|--state drain|--min-nodes 2|--max-memory 2G/cpu|--max-memory 8G/node}",
    ),
    (1, "group set default --queueing {greedy|strict|backfill}"),
    (1, "consumer remove {teaching|science/biology}"),
    (3, "advance {10m|1h|3h}"),
];

const QUESTIONS: &str = "{fit --cores 1|fit --cores 4 --count 2 --gang|sbatch --uid stars -c 2|when 105|when new1_4|why new1|when j1|why 106|\
    why j2|survive|show findings|show jobs|show quotas|show capabilities|roll|consolidate --dry-run}";

/// Runs a line and words its answer, as the command line does.
fn run(workspace: &mut Workspace, text: &str) {
    let cancel = CancelToken::default();
    let answer = workspace.run(text, &parse(text).unwrap(), &cancel).unwrap();
    let fixes = answer.refusal().map(|refused| refused.fixes(&cancel)).unwrap_or_default();
    assert!(!answer.page(text, &fixes).lines().is_empty(), "{text} has no answer");
    assert!(serde_json::to_string(&answer.json(text, &fixes)).is_ok());
}

fn check_history(sample: &'static str, changes: &[String], questions: &[String]) {
    let mut workspace = Workspace::open(Origin::Sample(sample), &CancelToken::default()).unwrap();
    for change in changes {
        let before = workspace.cluster().clone();
        run(&mut workspace, change);
        let after = workspace.cluster();
        invariants::check(after);
        invariants::check_starts(&before, after);
        assert_eq!(
            state(&settle::resettled(after).cluster),
            state(after),
            "{change} leaves it unsettled"
        );
    }
    let saved = state(workspace.cluster());
    assert_eq!(state(&load(&saved)), saved);
    for question in questions {
        run(&mut workspace, question);
    }
}

#[test]
fn queues_and_reservations_stay_sound_and_answer_any_question() {
    let change = prop_oneof![4 => one_of(QUEUE_CHANGES), 1 => any_change()].boxed();
    for_all(
        60,
        (history_on(line(NODE), change, 25), vec(line(QUESTIONS), 2)),
        |(changes, questions)| {
            check_history("empty", &changes, &questions);
        },
    );
}

#[test]
fn slurm_jobs_keep_to_the_placement_rules() {
    const SUBMIT: &str = "submit s{1|2|3|4|5|6|7} --user stars --sbatch '-t {10|60} {-c 2|-N 2|-N 3|--array=1-3}' \
    {--ports 80|--labels app=a --apart 'from=app=a over=node'}";
    let change = one_of(&[(5, SUBMIT), (1, "advance 20m"), (1, "node {fail|recover} cn0{1|2}")]);
    for_all(30, vec(change, 1..14), |changes| {
        let workspace = Workspace::open(Origin::Sample("slurm"), &CancelToken::default()).unwrap();
        let mut cluster = play(workspace.cluster().clone(), &["finish '*'".into()]);
        for change in changes {
            cluster = play(cluster, &[change]);
            for node in cluster.nodes.ids() {
                let work: Vec<_> = cluster
                    .residents_on(node)
                    .map(|resident| cluster.ask_of(resident).work)
                    .collect();
                assert!(work.iter().filter(|work| !work.ports.is_empty()).count() <= 1);
                assert!(work.iter().filter(|work| !work.apart.is_empty()).count() <= 1);
            }
        }
    });
}

#[test]
fn slurm_stays_sound_and_answers_any_question() {
    for_all(
        60,
        (vec(one_of(SLURM_CHANGES), 1..12), vec(line(QUESTIONS), 2)),
        |(changes, questions)| {
            check_history("slurm", &changes, &questions);
        },
    );
}
