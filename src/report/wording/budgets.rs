//! Describes disruption budgets, and anything else that stops an eviction.

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::budgets::{Allowance, EvictionBlock};
use crate::engine::model::kubernetes::pods::PodHealth;
use crate::language::text::{shown, thousands, truncated_list};

/// Completes a sentence that begins with a budget's name.
pub fn allowance(allowance: Allowance) -> String {
    match allowance.must_stay_ready {
        Some(kept) => {
            format!("keeps {} ready, and has {}", thousands(kept), thousands(allowance.ready))
        }
        None => "cannot work out how many it should have, so it lets none go".into(),
    }
}

/// Says how many replicas or tasks the work's own budget keeps running, if the work has a budget.
pub fn own_budget(cluster: &Cluster, id: WorkId) -> Option<String> {
    let work = cluster.ask(id).work;
    if !work.has_budget() {
        return None;
    }
    let (running, wanted) = cluster.running_and_wanted(id);
    let [kept, running, wanted] = [work.must_keep(wanted), running, wanted].map(thousands);
    Some(format!("its budget keeps {kept} of {wanted} running, and it has {running}"))
}

/// Why a drain cannot evict this domain or job.
pub fn obstruction(cluster: &Cluster, id: WorkId) -> String {
    match cluster.find_eviction_block(id, PodHealth::Ready) {
        Some(EvictionBlock::NoController) => {
            "it has no controller, so nothing would start it again".into()
        }
        Some(EvictionBlock::Budget(name)) => {
            let budget = &cluster.catalog.budgets[&name];
            format!("budget {} {}", shown(&name), allowance(cluster.allowance(budget)))
        }
        Some(EvictionBlock::SeveralBudgets(names)) => {
            format!(
                "a pod that several budgets select cannot be evicted: {}",
                truncated_list(&names, 3)
            )
        }
        None => own_budget(cluster, id).unwrap_or_default(),
    }
}
