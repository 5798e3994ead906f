//! Checks the proof that a loss of Kubernetes nodes is harmless against real drills.

use std::cell::Cell;

use proptest::collection::vec;

use crate::engine::kubernetes::loss_proof::{LossProof, RuledOut};
use crate::engine::model::caveats::Caveat;
use crate::engine::model::losses::Losses;
use crate::engine::model::table::NodeId;
use crate::engine::{CancelToken, Cluster};
use crate::properties::generate::line;
use crate::properties::{for_all, load, play};

const SETTINGS: &str = "[cluster]\nsource = 'kubernetes'\npacking = 'least_allocated'\n\
    min_threads = 0\nexact_fit = true\nunmodelled = []\n\
    [[storage_class]]\nname = 'zonal'\nprovisions = true\nover = 'zone'\n";

/// The keys of an entry, with a semicolon between them. `<` and `>` stand for braces.
const NODE: &str = "cores = {4|8|8|16};memory = '{8|16|64}G';slots = {6|20|20};zone = '{a|b|c}'\
    {|;labels = < pool = 'x' >}{|||;gpus = 2}{|||||;taints = ['t']}";

const WORKLOAD: &str = "{controller = 'deployment'|controller = 'deployment'|controller = 'deployment'|\
    controller = 'stateful_set';claims = ['NAME-#']|controller = 'job'};service = true;count = {1|2|3|5};\
    cores = {0.5|1|3};memory = '{1|2|6}G';slots = 1;labels = < app = '{a|b|c|d|e}' >\
    {||||;where = 'pool=x'}{|||;tolerates = ['t']}{|||||||;gpus = 1}{|||||||;ports = ['80']}\
    {||||||;apart = [< from = 'app=a', over = 'node' >]|;apart = [< from = 'app=b', over = 'node' >]|\
    ;apart = [< from = 'app=c', over = 'zone' >]}{|||||||||||;near = [< to = 'app=d', over = 'zone' >]}\
    {||||||||;even = [< over = 'zone' >]|;even = [< over = 'node' >]}{|||||;priority = 5;preempt = true}";

const CHANGE: &str = "{node cordon n1|node fail n2|quota add q --of app=e --count 3|\
    rescale w1 9 --queue|rescale w2 1|finish w0}";

fn entries(section: &str, prefix: &str, all_keys: &[String]) -> String {
    let entry = |(number, keys): (usize, &String)| {
        let name = format!("{prefix}{number}");
        let keys = keys.replace(';', "\n").replace('<', "{").replace('>', "}");
        format!("[[{section}]]\nname = '{name}'\n{}\n", keys.replace("NAME", &name))
    };
    all_keys.iter().enumerate().map(entry).collect()
}

/// Each node alone, and then each zone.
fn losses(cluster: &Cluster) -> Vec<Vec<NodeId>> {
    let up = || cluster.nodes.iter().filter(|(_, node)| node.is_up());
    let zone = |zone| {
        let members = up().filter(|(_, node)| node.spec.zone.as_deref() == Some(zone));
        members.map(|(id, _)| id).collect()
    };
    up().map(|(id, _)| vec![id]).chain(["a", "b", "c"].map(zone)).collect()
}

#[test]
fn a_loss_that_is_proved_harmless_is_so_in_every_order() {
    let proved = Cell::new(0);
    let harmful = Cell::new(0);
    let clusters = (vec(line(NODE), 5..11), vec(line(WORKLOAD), 2..9), vec(line(CHANGE), 0..3));
    for_all(80, clusters, |(nodes, workloads, changes)| {
        let claims = vec!["class = 'zonal';size = '1G'".to_string(); workloads.len()];
        let text = [
            SETTINGS,
            &entries("node", "n", &nodes),
            &entries("claim", "w", &claims).replace("'\nclass", "-#'\nclass"),
            &entries("job", "w", &workloads),
        ];
        let cluster = play(load(&text.concat()), &changes);
        let Some(mut proof) = LossProof::new(&cluster) else { return };
        let cancel = CancelToken::default();
        for lost in losses(&cluster) {
            let outcome = cluster.fail_nodes_in_one_order(&lost, &Default::default(), &cancel);
            let harm = Losses::between(&cluster, &outcome.unwrap());
            harmful.update(|count| count + u32::from(!harm.is_harmless()));
            assert!(harm.down.is_empty() || !proof.rules_out(RuledOut::Outage, &lost), "{lost:?}");
            if proof.rules_out(RuledOut::AnyHarm, &lost) {
                let outcome = cluster.fail_nodes(&lost, &Default::default(), &cancel).unwrap();
                assert!(harm.is_harmless() && !outcome.unsure.has(Caveat::Order), "{lost:?}");
                proved.update(|count| count + u32::from(harm.restarted.len() > 1));
            }
        }
    });
    assert!(proved.get() > 30 && harmful.get() > 30, "{proved:?} proved, {harmful:?} harmful");
}
