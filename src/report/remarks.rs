//! Picks the remarks about a followed cluster that have not been made yet.

use std::collections::HashSet;

#[derive(Default)]
pub struct Remarks {
    /// The remarks so far, without their counts, which keep changing.
    said: HashSet<String>,
}

impl Remarks {
    /// Returns the remarks that are new, and counts them as said.
    pub fn keep_new(&mut self, remarks: &[String]) -> Vec<String> {
        let is_new = |remark: &&String| {
            self.said.insert(remark.replace(|c: char| c.is_ascii_digit() || c == ',', ""))
        };
        remarks.iter().filter(is_new).cloned().collect()
    }
}
