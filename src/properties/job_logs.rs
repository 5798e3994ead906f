//! Checks the reading of sacct's logs, and the check of a replay against its log's waits.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::sample::select;

use crate::engine::{CancelToken, Cluster};
use crate::plan::replay::{Log, replay};
use crate::properties::{for_all, load, play};
use crate::sources::job_log::{self, JobLogError};

fn read(text: &str, cluster: &Cluster) -> Result<Log, JobLogError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    job_log::read(file.path(), cluster)
}

#[test]
fn no_name_or_separator_changes_the_jobs_that_are_read() {
    let text = || "[a-c |,;\n]{0,8}";
    let jobs = vec((text(), 1..5000u64, 1..64u64, text()), 1..6);
    for_all(300, (select(vec!["|", ",", ";", "\t"]), jobs), |(separator, jobs)| {
        let mut log = "JobID~JobName~Submit~ElapsedRaw~AllocTRES~Comment\n".to_owned();
        for (id, (name, runs, cpus, comment)) in jobs.iter().enumerate() {
            log += &format!("{id}~{name}~1700000000~{runs}~cpu={cpus},mem=1M~{comment}\n");
        }
        let log = read(&log.replace('~', separator), &Cluster::default()).unwrap();
        let found: Vec<_> = log.entries.iter().map(|entry| (entry.runs, entry.size)).collect();
        let written: Vec<_> =
            jobs.iter().map(|&(_, runs, cpus, _)| (runs, [cpus, 1 << 20, 0])).collect();
        assert_eq!((found, log.bad_rows), (written, 0));
    });
}

#[test]
fn a_log_that_is_cut_anywhere_keeps_its_whole_rows() {
    let log = "JobID|Submit|Start|End|ReqMem|NCPUS
1|2025-03-04T08:00:00|2025-03-04T08:00:00|2025-03-04T09:00:00|4Gc|8
2|2025-03-04T08:00:00|2025-03-04T09:00:00|2025-03-04T10:00:00|4Gc|8\n";
    for end in 0..=log.len() {
        let whole_rows = log[..end].matches("|8").count();
        let jobs = read(&log[..end], &Cluster::default()).map_or(0, |log| log.entries.len());
        assert_eq!(jobs, whole_rows, "{}", &log[..end]);
    }
}

#[test]
fn added_nodes_never_decide_whether_a_replay_is_far_from_its_record() {
    let cluster = load("node = [{ name = 'n', cores = 8, memory = '8G' }]");
    let jobs = vec((0..3000u64, 600..9000u64, 1..=8u64), 2..8);
    for_all(200, (jobs, 1..4u64), |(jobs, added)| {
        // All come at once, and really ran one after the other, with pauses between them.
        let mut text = String::new();
        let mut start = 0;
        for (pause, runs, processors) in jobs {
            start += pause;
            text += &format!("1 0 {start} {runs} {processors} -1 -1 -1 -1\n");
            start += runs;
        }
        let log = Arc::new(read(&text, &cluster).unwrap());
        let larger = play(cluster.clone(), &[format!("node add m[1-{added}] --like n")]);
        let [before, after] = [&cluster, &larger]
            .map(|cluster| replay(cluster, &log, None, &CancelToken::default()).unwrap());
        assert_eq!(after.processors, 8 + 8 * added);
        assert_eq!(before.unsure(), after.unsure());
    });
}
