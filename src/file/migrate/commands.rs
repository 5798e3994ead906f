//! Upgrades the commands that earlier releases stored in scenarios, journals and scripts.
//!
//! The commands that a user types are not upgraded.

use crate::engine::{Cluster, Command, Name};
use crate::language::Request;
use crate::language::request::Change;

/// Upgrades stored commands that are about to be run on `cluster`.
pub fn commands(stored: Vec<Command>, cluster: &Cluster) -> Vec<Command> {
    stored.into_iter().map(|command| upgrade(command, cluster)).collect()
}

/// Upgrades a request from a script that is about to be run on `cluster`.
pub fn request(stored: Request, cluster: &Cluster) -> Request {
    match stored {
        Request::Change { change: Change::Commands(stored), dry_run } => {
            Request::Change { change: Change::Commands(commands(stored, cluster)), dry_run }
        }
        other => other,
    }
}

fn upgrade(command: Command, cluster: &Cluster) -> Command {
    match command {
        Command::Release { name } => {
            Command::Release { name: without_pending_suffix(name, cluster) }
        }
        other => other,
    }
}

/// An early Kubernetes import made a separate job, `NAME~pending`, of a workload's pending pods.
/// They now belong to the workload itself. A cluster from that import still has the separate job,
/// and then the name stays.
fn without_pending_suffix(name: Name, cluster: &Cluster) -> Name {
    match name.strip_suffix("~pending") {
        Some(workload) if cluster.select_jobs(&name).is_err() => workload.into(),
        Some(_) | None => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::parse;

    fn upgraded(line: &str, jobs: &str) -> String {
        let cluster = crate::file::load(jobs, "", "", &Default::default()).unwrap();
        match request(parse(line).unwrap(), &cluster) {
            Request::Change { change: Change::Commands(commands), .. } => commands[0].to_string(),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn releasing_pending_pods_releases_their_workload() {
        let jobs = "job = [{ name = 'shop/web', hold = true }]";
        assert_eq!(upgraded("release shop/web~pending", jobs), "release shop/web");
        assert_eq!(upgraded("release *~pending", jobs), "release '*'");
        assert_eq!(upgraded("finish shop/web~pending", jobs), "finish 'shop/web~pending'");
    }

    #[test]
    fn a_job_that_really_has_the_suffix_keeps_it() {
        let jobs = "job = [{ name = 'web' }, { name = 'web~pending', hold = true }]";
        assert_eq!(upgraded("release web~pending", jobs), "release 'web~pending'");
    }
}
