//! Jobs that have the same signature must get the same verdict from the placer on every node.
//! This fails if a rule reads a key that it does not list among its inputs.

use std::cell::Cell;
use std::collections::BTreeMap;

use proptest::collection::vec;

use crate::engine::Command;
use crate::engine::model::ask::Ask;
use crate::engine::model::signature::Signature;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::properties::generate::line;
use crate::properties::{build, command, for_all, ruled};

/// Each job states at most one rule, so that two jobs often differ in one key alone.
const JOB: &str = "submit probe --cores {1|9}{| --priority 1}{| --user u}\
{| --on ssd| --where disk=ssd| --where-any spot| --tolerates gpu| --type anonymous| --ports 80\
| --resources fpga=2| --labels app=a| --labels team=x| --apart 'from=app=a over=node'\
| --near 'to=app=a over=zone'| --even 'over=zone of=app=a'| --drf| --memory 9G}";

#[test]
fn jobs_with_equal_signatures_get_equal_verdicts() {
    let compared = Cell::new(0);
    for_all(60, (ruled::history(25), vec(line(JOB), 60)), |(history, submissions)| {
        let cluster = build(&history);
        let mut verdicts = BTreeMap::new();
        for submission in &submissions {
            let Command::Submit { options, .. } = command(submission) else { unreachable!() };
            let spec = cluster.job_spec(&options).unwrap();
            let ask = Ask::task(None, &spec);
            let placer = Placer::new(&cluster, ask);
            let causes: Vec<_> = cluster.nodes.values().map(|node| placer.causes(node)).collect();
            let signature = Signature::new(ask, Concern::ALL);
            if let Some(earlier) = verdicts.insert(signature, causes.clone()) {
                assert_eq!(causes, earlier, "{submission}");
                compared.set(compared.get() + 1);
            }
        }
    });
    assert!(compared.get() > 1000, "only {} were compared", compared.get());
}
