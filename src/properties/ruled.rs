//! Random commands that mix labels, named resources, `where`, `apart`, `near`, `even`, budgets,
//! preemption and quotas.

use proptest::prelude::*;

use crate::properties::generate::{CREATE, NODE, SUBMIT, any_change, history_on, line, one_of};

pub const NODE_KEYS: &str = "{| --labels disk=ssd,rack=1| --labels disk=hdd,rack=1| --labels disk=ssd,rack=2,spot| --labels rack=3}\
    {|| --resources fpga=2| --resources fpga=1,huge=4G}{||||||||||| --taints gpu=x| --taints gpu:NoExecute,old}";

pub const RULES: &str = "{| --labels app=a| --labels app=a,team=x| --labels app=b,team=x| --labels app=c}\
    {|||||| --resources fpga=1| --resources huge=3G}\
    {|||||||| --where 'disk in (ssd,nvme)'| --where '!spot'| --where rack>1| --where zone!=a,disk| --where 'node in (n1,n2,r1-1)'}\
    {|||||| --apart 'from=app=a over=node'| --apart 'from=app=b over=zone'| --apart 'from=team over=rack,from=app=c over=node'}\
    {||||||||| --near 'to=app=a over=node'| --near 'to=app in (b,c) over=zone'| --near 'to=team=x over=rack'}\
    {|||||| --even over=zone| --even 'over=node skew=2'| --even 'over=rack of=app=a'| --even 'over=zone of=team=x,over=node'}{|||||||||||||| --even 'over=rack only=app=a places=3'| --even 'over=zone only=team=x tolerated=true'}\
    {|||| --tolerates gpu| --tolerates gpu=x:NoSchedule,old}{|||||||| --ports 80| --ports 10.0.0.1:80,53/UDP| --ports 10.0.0.2:80}\
    {||||| --min-available 1| --max-unavailable 1| --min-available 60%}";

const RANK: &str =
    "{|| --priority 2| --priority 3 --preempt| --priority 1 --preempt| --priority -1}";

const EDITS: &[(u32, &str)] = &[
    (3, "rescale j{1|2|3|4} {1|2|4|6}{|| --queue}"),
    (
        2,
        "resize {j1|j2|j3|d1|d2} {--memory 4G|--by 50%|--by -50%|--gpus 1|--resources fpga=1|--resources ''}",
    ),
    (1, "resize j{1|2|3} --cores {0.5|3}"),
    (
        2,
        "configure j{1|2|3} {--gang|--gang=false|--hold|--hold=false|--service|--type anonymous|--user u|--consumer=b/x|--duration 2m|--drf|--group other|--shape SCORE|--on ssd}{| --queue}",
    ),
    (
        4,
        "configure {j1|j2|j3|d1|d2|d3} {--labels app=a|--labels app=b,team=x|--labels ''|--where disk=ssd|--where ''|--apart 'from=app=a over=node'|--apart ''|--near 'to=app=a over=zone'|--near ''|--even over=zone|--even ''|--priority -2|--priority 5 --preempt|--min-available none}",
    ),
    (2, "move j{1|2|3} n{1|2|3} n{1|2|3|4}"),
    (1, "{clone j1 j5|clone j2 j6 --queue|delete j3}"),
    (
        2,
        "quota {add|add|set} q{1|2} --of {team=x|app=a|'!team'} {--count 3|--cores 9|--memory 12G|--resources fpga=1|--slots 4}",
    ),
    (1, "quota remove q{1|2}"),
    (3, "node {drain|drain|fail|recover|uncordon} n{1|2|3|4}"),
    (
        1,
        "node set n{1|2|3} {--labels rack=2,disk=ssd|--labels ''|--resources fpga=1|--resources ''|--taints gpu:NoExecute|--taints ''}",
    ),
];

fn joined(templates: &[&'static str]) -> BoxedStrategy<String> {
    templates
        .iter()
        .map(|template| line(template))
        .collect::<Vec<_>>()
        .prop_map(|parts| parts.concat())
        .boxed()
}

pub fn create() -> BoxedStrategy<String> {
    joined(&[CREATE, RULES, RANK, "{|||||||| --gpus 1| --storage 60G}"])
}

pub fn submit() -> BoxedStrategy<String> {
    joined(&[SUBMIT, RULES, RANK, "{| --service}"])
}

/// Work that is small enough to be accepted, so that there is something for the rules to be about.
fn small() -> BoxedStrategy<String> {
    const SMALL_JOB: &str =
        "submit j{1|2|3|4|5|6} --count {2|3|5} --cores {0.5|1|2} --queue{| --service}{|||| --gang}";
    const SMALL_DOMAIN: &str =
        "create d{1|2|3|4} --replicas {1|2|2} --memory {1G|5G}{| --oversubscribe}";
    prop_oneof![joined(&[SMALL_JOB, RULES, RANK]), joined(&[SMALL_DOMAIN, RULES, RANK])].boxed()
}

pub fn change() -> BoxedStrategy<String> {
    prop_oneof![1 => create(), 1 => submit(), 4 => small(), 6 => one_of(EDITS), 2 => any_change()]
        .boxed()
}

/// Most jobs are given the consumer that the cluster needs, or none, so that few are refused for
/// that alone.
pub fn history(most: usize) -> BoxedStrategy<Vec<String>> {
    let suit = |lines: Vec<String>| {
        let has_plan = lines.iter().any(|line| line.starts_with("consumer add b/y --own"));
        let consumer = if has_plan { "submit --consumer a " } else { "submit " };
        let strip = |line: String| {
            ["a", "b/x", "b/y"]
                .iter()
                .fold(line, |line, leaf| line.replace(&format!(" --consumer {leaf}"), ""))
        };
        lines
            .into_iter()
            .map(|line| if has_plan { line } else { strip(line) }.replacen("submit ", consumer, 1))
            .collect()
    };
    history_on(joined(&[NODE, NODE_KEYS]), change(), most).prop_map(suit).boxed()
}
