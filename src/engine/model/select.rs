//! Finds the nodes, domains or jobs that a name, a glob or a host list in a command stands for.

use std::collections::BTreeSet;

use wildmatch::WildMatch;

use crate::engine::model::domain::Domain;
use crate::engine::model::hostlist::HostList;
use crate::engine::model::job::Job;
use crate::engine::model::node::Node;
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::table::{DomainId, Id, JobId, NodeId, Table};
use crate::engine::{Cluster, Name, Refusal};

/// Whether the pattern has a wildcard.
pub fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

/// Finds the rows that a pattern stands for: the row with exactly that name, or else every row that
/// matches it as a glob.
///
/// A row that fails `check` is skipped. If no row is left, the error is that of the first failed
/// check, or else that nothing was found.
pub fn select<I: Id, T: Clone>(
    table: &Table<I, T>,
    kind: Kind,
    pattern: &Name,
    name: impl Fn(&T) -> &str,
    check: impl Fn(&T) -> Result<(), Refusal>,
) -> Result<Vec<I>, Refusal> {
    if let Some(id) = table.id(pattern) {
        return check(&table[id]).map(|()| vec![id]);
    }
    let mut chosen = Vec::new();
    let mut first_refusal = None;
    if is_glob(pattern) {
        let glob = WildMatch::new(pattern);
        for (id, row) in table.iter().filter(|(_, row)| glob.matches(name(row))) {
            match check(row) {
                Ok(()) => chosen.push(id),
                Err(refusal) => {
                    first_refusal.get_or_insert(refusal);
                }
            }
        }
    }
    if chosen.is_empty() {
        Err(first_refusal.unwrap_or_else(|| Refusal::not_found(kind, pattern)))
    } else {
        Ok(chosen)
    }
}

impl Cluster {
    /// The domains that a name or a glob stands for, and that pass `check`.
    pub fn select_domains(
        &self,
        pattern: &Name,
        check: impl Fn(&Domain) -> Result<(), Refusal>,
    ) -> Result<Vec<DomainId>, Refusal> {
        select(&self.domains, Kind::Domain, pattern, |domain| &domain.name, check)
    }

    /// The domains that a name or a glob stands for, in one group or in all.
    pub fn select_domains_in(
        &self,
        pattern: &Name,
        group: Option<&Name>,
    ) -> Result<Vec<DomainId>, Refusal> {
        let mut ids = self.select_domains(pattern, |_| Ok(()))?;
        if let Some(group) = group {
            if !self.groups.contains_key(group) {
                return Err(Refusal::not_found(Kind::Group, group));
            }
            ids.retain(|&id| self.domains[id].spec.group == *group);
            if ids.is_empty() {
                return Err(Refusal::not_found(
                    Kind::Domain,
                    &format!("{pattern} in {group}").into(),
                ));
            }
        }
        Ok(ids)
    }

    /// The jobs that a name or a glob stands for.
    pub fn select_jobs(&self, pattern: &Name) -> Result<Vec<JobId>, Refusal> {
        self.select_checked_jobs(pattern, |_| Ok(()))
    }

    /// The jobs that a name, a glob or Slurm's ID stands for, and that pass `check`.
    pub fn select_checked_jobs(
        &self,
        pattern: &Name,
        check: impl Fn(&Job) -> Result<(), Refusal>,
    ) -> Result<Vec<JobId>, Refusal> {
        let pending_array = pattern
            .split_once("_[")
            .and_then(|(array, _)| self.jobs.named(&Job::name_of_pending_array(array)))
            .filter(|job| *job.slurm_id() == **pattern);
        let pattern = pending_array.map_or(pattern, |job| &job.name);
        select(&self.jobs, Kind::Job, pattern, |job| &job.name, check)
    }

    /// Looks up one node by its exact name.
    pub fn node_id(&self, name: &Name) -> Result<NodeId, Refusal> {
        self.nodes.id(name).ok_or_else(|| Refusal::not_found(Kind::Node, name))
    }

    /// The nodes that a name, a host list or a glob stands for, and that pass `check`, in file
    /// order.
    pub fn select_nodes(
        &self,
        pattern: &Name,
        check: impl Fn(&Node) -> Result<(), Refusal>,
    ) -> Result<Vec<NodeId>, Refusal> {
        let names = match self.nodes.id(pattern) {
            Some(_) => vec![pattern.clone()],
            None => HostList::parse(pattern).map_err(Invalid::HostList)?.expand(),
        };
        let mut chosen = BTreeSet::new();
        for name in &names {
            chosen.extend(select(&self.nodes, Kind::Node, name, |node| &node.name, &check)?);
        }
        if chosen.is_empty() {
            Err(Refusal::not_found(Kind::Node, pattern))
        } else {
            Ok(chosen.into_iter().collect())
        }
    }
}
