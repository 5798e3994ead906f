//! Reads journals of format 1.
//!
//! The records are upgraded as plain JSON, so this code does not depend on today's record type.

use std::time::SystemTime;

use serde_json::{Value, json};

/// Upgrades the records of a journal of the given format to the present one. `is_live` says whether
/// the journal is for a live cluster.
pub fn records(format: u64, records: Vec<Value>, is_live: bool) -> Vec<Value> {
    // A journal that holds its base began from a saved file, and not from a live snapshot.
    let began_from_snapshot = is_live && records.iter().all(|record| record.get("base").is_none());
    if format > 1 || !began_from_snapshot {
        return records;
    }
    // Format 1 stored a whole cluster where it now stores steps. A live cluster has changed since
    // then, so the commands that were stored beside the cluster are replayed instead.
    let mut upgraded = Vec::new();
    for record in records {
        match commands_behind_cluster(&record) {
            Some(lines) => {
                upgraded.push(json!("reset"));
                upgraded.extend(lines.iter().map(|line| json!({ "do": [line] })));
            }
            None => upgraded.push(record),
        }
    }
    upgraded
}

/// The commands that led to the whole cluster in a record. A line that begins with `#` stood for a
/// change that has no command, and then the commands are not enough.
fn commands_behind_cluster(record: &Value) -> Option<&[Value]> {
    let lines = record.get("cluster")?.get("script")?.as_array()?;
    let is_command = |line: &Value| line.as_str().is_some_and(|line| !line.starts_with('#'));
    if lines.iter().all(is_command) { Some(lines) } else { None }
}

/// Whether it is unknown which version of a cluster file a journal began from. The first journals
/// held no copy of that version, so it is known only if the file has not been written since.
pub fn base_is_unknown(
    base: Option<&str>,
    journal_begun: SystemTime,
    file_written: SystemTime,
) -> bool {
    base.is_none() && file_written > journal_begun
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn whole_cluster(script: &[&str]) -> Value {
        json!({ "cluster": { "text": "format = 1", "script": script } })
    }

    #[test]
    fn a_stale_snapshot_gives_way_to_its_commands() {
        assert_eq!(
            records(1, vec![whole_cluster(&["idle a", "wake a"]), json!("undo")], true),
            [
                json!("reset"),
                json!({ "do": ["idle a"] }),
                json!({ "do": ["wake a"] }),
                json!("undo")
            ]
        );
    }

    #[test]
    fn a_whole_cluster_stays_where_commands_cannot_replace_it() {
        for (stored, is_live) in [
            (vec![whole_cluster(&["idle a"])], false),
            (vec![whole_cluster(&["# step 1 has no command"])], true),
            (vec![json!({ "base": "format = 1" }), whole_cluster(&["idle a"])], true),
        ] {
            assert_eq!(records(1, stored.clone(), is_live), stored);
        }
    }

    #[test]
    fn a_journal_without_its_base_trusts_only_an_older_file() {
        let early = SystemTime::UNIX_EPOCH;
        let late = early + Duration::from_secs(1);
        assert!(base_is_unknown(None, early, late));
        assert!(!base_is_unknown(None, late, early));
        assert!(!base_is_unknown(Some("format = 1"), early, late));
    }
}
