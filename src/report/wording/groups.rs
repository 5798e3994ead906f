//! Says which group an answer is about, where an import has brought several.

use crate::engine::{Cluster, Name};
use crate::language::text::shown;
use crate::report::page::{Page, Tone};

fn has_several_imported_groups(cluster: &Cluster) -> bool {
    cluster.usual_group().is_some() && cluster.groups_by_size().len() > 1
}

/// Names the group that was chosen for a request that named none.
pub fn chosen(cluster: &Cluster, group: Option<&Name>) -> Page {
    let mut page = Page::default();
    if let Some(group) = group
        && has_several_imported_groups(cluster)
    {
        let terms = cluster.terms();
        let text = format!(
            "This is in {} {}, which has the most {}. `--group` chooses another.",
            terms.group,
            shown(group),
            terms.nodes
        );
        page.add_line(Tone::Plain, text);
    }
    page
}

/// Names the group whose nodes have turned some work away.
pub fn tried(cluster: &Cluster, group: &Name) -> Page {
    let mut page = Page::default();
    if has_several_imported_groups(cluster) {
        let terms = cluster.terms();
        let text = format!("The {} of {} {}:", terms.nodes, terms.group, shown(group));
        page.add_line(Tone::Plain, text);
    }
    page
}
