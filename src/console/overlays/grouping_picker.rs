//! The picker that chooses how the lists of nodes are divided into sections.

use std::collections::{BTreeMap, HashSet};

use crate::console::list::effect::Effect;
use crate::console::model::grouping::Grouping;
use crate::console::overlays::picker::{Choice, Picker};
use crate::engine::{Cluster, Name};
use crate::language::text::truncated_list;
use crate::report::figures::natural_cmp;
use crate::sort::StableSort;

/// A choice whose summary names a few of the sections that `grouping` would make.
fn choice(
    cluster: &Cluster,
    grouping: Grouping,
    kind: &'static str,
    sections: HashSet<&Name>,
) -> Choice {
    let mut sections = Vec::from_iter(sections);
    sections.stable_sort_by(|a, b| natural_cmp(a, b));
    Choice {
        name: grouping.name(cluster).into(),
        kind,
        summary: truncated_list(sections, 4),
        effect: Effect::GroupNodes(Some(grouping)),
    }
}

pub fn grouping_picker(cluster: &Cluster) -> Picker {
    let mut choices = Vec::new();
    for grouping in Grouping::initial(cluster).into_iter().chain([Grouping::Zone, Grouping::Group])
    {
        let sections =
            cluster.nodes.values().filter_map(|node| grouping.section_of(node)).collect();
        choices.push(choice(cluster, grouping, "", sections));
    }

    let mut values_by_label = BTreeMap::<_, HashSet<_>>::new();
    for (key, value) in cluster.nodes.values().flat_map(|node| &node.spec.labels) {
        values_by_label.entry(key).or_default().insert(value);
    }
    for (key, values) in values_by_label {
        choices.push(choice(cluster, Grouping::Label(key.clone()), "label", values));
    }

    choices.push(Choice {
        name: "nothing".into(),
        kind: "",
        summary: "one plain list".into(),
        effect: Effect::GroupNodes(None),
    });
    Picker::new(cluster.terms().reword("Group the nodes by"), choices)
}
