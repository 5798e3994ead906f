//! The answer of `diff FILE`: what came, went, moved and grew since an older file, and then every
//! difference.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::spec::Keyword;
use crate::engine::{Cluster, Name};
use crate::language::text::{counted, truncated_list};
use crate::plan::trends::{Trend, Trends, trends};
use crate::report::answers::diff;
use crate::report::answers::diff::{ChangeKind, noun, noun_of};
use crate::report::columns::Rows;
use crate::report::page::{Page, Tone};
use crate::report::view::View;

/// How many names a line of the summary gives.
const MAX_NAMES: usize = 3;

pub struct DiffWithFileView<'a> {
    pub file: &'a str,
    pub before: &'a Cluster,
    pub after: &'a Cluster,
}

impl<'a> View<'a> for DiffWithFileView<'a> {
    fn page(&self) -> Page {
        let summary = summary(self.before, self.after);
        if summary.is_empty() {
            return Page::of_line(Tone::Muted, format!("Nothing has changed since {}.", self.file));
        }
        let mut page = Page::of_line(Tone::Heading, format!("Since {}", self.file));
        page.nest(&summary);
        page.add_line(Tone::Plain, "");
        page.append(diff::page(self.before, self.after));
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(diff::rows(self.before, self.after))
    }

    fn json(&self) -> Value {
        let found = trends(self.before, self.after);
        let mut json = json!({"file": self.file});
        for trend in Trend::ALL {
            let mut things = Vec::new();
            for (kind, trends) in &found {
                let names = trends.get(trend).into_iter().flatten();
                things.extend(names.map(|name| json!({"kind": kind.word(), "name": name})));
            }
            json[trend.word()] = things.into();
        }
        json
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}

/// A line such as `2 nodes came: a, b` for each kind of change. The clock does not count.
pub fn summary(before: &Cluster, after: &Cluster) -> Page {
    let mut settings = Vec::new();
    let mut others = Trends::new();
    for difference in diff::beyond_nodes_and_work(before, after) {
        if difference.kind == "cluster" {
            let keys = difference.fields.iter().map(|field| field.key);
            settings.extend(keys.filter(|key| !matches!(*key, "clock" | "taken")));
            continue;
        }
        let trend = match difference.change {
            ChangeKind::Added => Trend::Came,
            ChangeKind::Removed => Trend::Went,
            ChangeKind::Changed => Trend::Changed,
        };
        let name = format!("{} {}", noun(after, difference.kind), difference.name);
        others.entry(trend).or_default().push(name.into());
    }

    let mut lines = IndexMap::<_, Vec<Name>>::new();
    for (kind, trends) in trends(before, after) {
        for (trend, names) in trends {
            for name in names {
                let noun = noun_of([before, after], kind.word(), &name);
                lines.entry((noun, trend)).or_default().push(name);
            }
        }
    }
    lines.extend(others.into_iter().map(|(trend, names)| (("other object", trend), names)));

    let mut page = Page::default();
    for ((noun, trend), names) in lines {
        let count = counted(names.len() as u64, noun);
        let names = truncated_list(names, MAX_NAMES);
        page.add_line(Tone::Plain, format!("{count} {}: {names}", trend.word()));
    }
    if !settings.is_empty() {
        let count = counted(settings.len() as u64, "setting");
        page.add_line(Tone::Plain, format!("{count} changed: {}", settings.join(", ")));
    }
    page
}
