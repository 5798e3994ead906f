//! Random commands, as text, so that a failure reads as a script.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// A line from a template, in which `{a|b}` is one of the choices. An empty choice leaves an option
/// out.
pub fn line(template: &'static str) -> BoxedStrategy<String> {
    let parts: Vec<_> = template
        .split(['{', '}'])
        .map(|part| select(part.split('|').collect::<Vec<_>>()))
        .collect();
    parts.prop_map(|parts| parts.concat()).boxed()
}

/// A line from one of the templates, each chosen as often as its weight says.
pub fn one_of(templates: &[(u32, &'static str)]) -> BoxedStrategy<String> {
    proptest::strategy::Union::new_weighted(
        templates.iter().map(|&(weight, template)| (weight, line(template))).collect(),
    )
    .boxed()
}

pub const NODE: &str = "node add n{1|2|3|4|5|6|7|[8-9]} --cores {4|8|8|12|16|2.5} --memory {8G|16G|16G|32G|10G}{|||| --swap 4G}{||||| --cgroup-limit 12G}\
    {| --zone a| --zone b| --zone c}{|||| --tags ssd| --tags ssd --restricted}{||||| --mode anonymous}{|||| --gpus 2 --storage 100G}\
    {||||||| --group other}{||||| --memory-ratio 1.5}{||||| --reserved-memory 1G --reserved-slots 1}{|||||||| --protected}{||||| --slots 3}\
{| --price 0.8| --price 0.8| --price 3}";

pub const CREATE: &str = "create d{1|2|3|4|5|6|7|8} --replicas {1|1|2|2|3|4}{| --index 1G| --index 3G| --memory 4G| --memory 9G| --index 2G --cache 1G}{||| --threads 6}\
    {||| --oversubscribe}{|||| --read-only}{|||| --spread zone}{|||||| --on ssd}{|||||||| --group other}{||| --auto-idle| --auto-idle --traffic 17m| --traffic 5m}{|||||| --protected}";

pub const SUBMIT: &str = "submit j{1|2|3|4|5|6} --count {1|2|3|7}{| --shape SCORE| --cores 4| --cores 0.5 --memory 3G| --gpus 1| --cores 1 --memory 5G --drf}\
    {| --consumer a| --consumer b/x| --consumer b/y}{|| --user u}{||| --type anonymous| --type asynchronous}{| --queue}{| --duration 10m| --duration 25m}\
    {|||||| --gang}{|||||| --hold}{|||| --priority 1}{||||||| --on ssd}{|||||||| --protected}";

const CONSUMER: &str = "consumer {add|add|set} {a|b/x|b/y|b} --ratio {1|1|3|0.5|0}{||| --own 3| --own 8}{|| --hybrid-own 4| --hybrid-own 3 --hybrid-reserve 2}\
    {|||| --share-limit 5}{|||| --lend-limit 2}{|||| --borrow-limit 3}{||| --rank 1}{|| --grace 4m}{||||| --window 'from=00:20 to=01:00 ratio=5'}";

const DOMAIN_CHANGES: &[(u32, &str)] = &[
    (8, CREATE),
    (3, "{idle|wake|query|disable|enable|delete|wake} {d1|d2|d3|d4|'d*'}"),
    (2, "rescale d{1|2|3|4} {1|2|3|4}"),
    (2, "resize d{1|2|3|4} {--index 4G|--memory 7G|--threads 8|--by 50%|--by -50%|--cache 1G}"),
    (
        1,
        "configure d{1|2|3} {--oversubscribe=false|--oversubscribe|--read-only|--read-only=false|--spread zone|--on ssd|--auto-idle|--traffic 7m|--group other|--state idle|--profile p}",
    ),
    (1, "{move d1 n1|move d2 n2|move d3 n3|promote d1|promote d2} n{1|2|3|4}"),
    (
        1,
        "{clone d1 d7|profile add p --replicas 2|profile set p --threads 5|profile set default --cache 2G|profile remove p}",
    ),
    (4, "node {fail|recover|cordon|uncordon|drain|drain --force|remove} n{1|2|3|4|5|[1-2]}"),
    (1, NODE),
];

const WORK_CHANGES: &[(u32, &str)] = &[
    (8, SUBMIT),
    (2, "{finish|release|finish --count 1} j{1|2|3|4}"),
    (2, CONSUMER),
    (2, "{demand a|demand b/x|demand b/y} {0|4|30}"),
    (
        1,
        "{group set default --policy ownership|group set default --policy hybrid|group set default --reclaim=false|group set default --reclaim|group set default --pool usable|group set default --pool slots|consumer remove b/y}",
    ),
    (
        1,
        "set {packing pack|packing cheapest|packing cheapest|limits.authenticated 3|limits.anonymous 2|exact_fit true}",
    ),
    (3, "advance {1m|4m|10m|47m}"),
];

/// These changes may overcommit a node.
const OVERCOMMITTING_CHANGES: &[(u32, &str)] = &[
    (
        1,
        "set {threads_per_core 1.5|threads_per_core 0.5|memory_ratio 3|replica_slots 1|drf_rounding strict|min_threads 5|exact_fit false}",
    ),
    (
        1,
        "node set n{1|2|3} {--memory 6G|--cores 20|--zone b|--tags ssd|--state down|--state up|--group other|--slots 2|--restricted|--price 2|--price none}",
    ),
];

/// A change that cannot overcommit a node.
pub fn careful_change() -> BoxedStrategy<String> {
    one_of(&[DOMAIN_CHANGES, WORK_CHANGES].concat())
}

pub fn any_change() -> BoxedStrategy<String> {
    one_of(&[DOMAIN_CHANGES, WORK_CHANGES, OVERCOMMITTING_CHANGES].concat())
}

/// A script that adds some nodes, in half of all cases a share tree, and then makes up to `most`
/// changes.
pub fn history_on(
    node: BoxedStrategy<String>,
    change: BoxedStrategy<String>,
    most: usize,
) -> BoxedStrategy<Vec<String>> {
    let plan = line(
        "group set default --policy {share|ownership|hybrid}{|| --pool usable| --pool slots}; consumer add a --own {0|2} --hybrid-own 2; consumer add b/x --hybrid-own 1{| --grace 3m}; consumer add b/y --own {0|3}",
    );
    let plan = proptest::option::of(plan).prop_map(|plan| {
        plan.iter().flat_map(|plan| plan.split("; ")).map(str::to_owned).collect::<Vec<_>>()
    });
    (vec(node, 2..9), plan, vec(change, 0..most))
        .prop_map(|(nodes, plan, changes)| [nodes, plan, changes].concat())
        .boxed()
}

pub fn history(change: BoxedStrategy<String>, most: usize) -> BoxedStrategy<Vec<String>> {
    history_on(line(NODE), change, most)
}

/// Half of these scripts have plain work, and half mix all the placement rules.
pub fn any_history(most: usize) -> BoxedStrategy<Vec<String>> {
    prop_oneof![history(any_change(), most), crate::properties::ruled::history(most)].boxed()
}

pub fn domains_only(most: usize) -> BoxedStrategy<Vec<String>> {
    (vec(line(NODE), 2..9), vec(one_of(DOMAIN_CHANGES), 0..most))
        .prop_map(|(nodes, changes)| [nodes, changes].concat())
        .boxed()
}
