//! Property tests: random commands on random clusters, with a fixed seed. `PROPTEST_CASES` asks for
//! more.

mod admission;
mod bounds;
#[cfg(feature = "program")]
mod containers;
#[cfg(feature = "program")]
mod controllers;
mod engine;
#[cfg(feature = "program")]
mod estates;
#[cfg(feature = "program")]
mod findings;
mod followed_use;
mod generate;
#[cfg(feature = "program")]
mod host;
mod import_again;
mod index;
#[cfg(feature = "program")]
mod job_logs;
mod long_queues;
mod losses;
mod planner;
mod plans;
mod preemption;
mod queues;
mod rightsize;
mod ruled;
mod shares;
mod signatures;
mod slurm_nodes;
mod tenants;
mod time_zones;
mod trend;
mod workloads;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::engine::{CancelToken, Cluster, Command, Outcome, Refusal};
use crate::language::Request;
use crate::language::request::Change;

/// Runs the test on so many values, and reports the smallest value that it finds to fail.
pub fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let cases =
        std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(cases);
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 2000,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{failure}");
    }
}

pub fn command(text: &str) -> Command {
    match crate::language::parse(text) {
        Ok(Request::Change { change: Change::Commands(mut commands), .. }) => commands.remove(0),
        other => panic!("{text}: {other:?}"),
    }
}

pub fn load(text: &str) -> Cluster {
    crate::file::load(text, "test", "test", &CancelToken::default())
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn apply(cluster: &Cluster, text: &str) -> Result<Outcome, Refusal> {
    cluster.apply(&command(text), &CancelToken::default())
}

/// Applies each line in turn, and skips the lines that are refused.
pub fn play(mut cluster: Cluster, lines: &[String]) -> Cluster {
    for line in lines {
        if let Ok(outcome) = apply(&cluster, line) {
            cluster = outcome.cluster;
        }
    }
    cluster
}

/// Plays the lines on an empty cluster.
fn build(lines: &[String]) -> Cluster {
    play(load(""), lines)
}

/// The cluster as the text of its file. Two clusters with the same text will behave alike.
fn state(cluster: &Cluster) -> String {
    crate::file::render(cluster, None).unwrap()
}
