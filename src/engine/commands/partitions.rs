//! `partition set`: changes one of the partitions of Slurm.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::event::EventKind;
use crate::engine::model::refusal::Kind;
use crate::engine::model::slurm::policy::PartitionOptions;
use crate::engine::model::spec::Spec;
use crate::engine::{Name, Refusal};

impl Change<'_> {
    pub fn set_partition(
        &mut self,
        name: &Name,
        options: &PartitionOptions,
    ) -> Result<(), Refusal> {
        let partitions = &mut Arc::make_mut(&mut self.cluster.catalog).partitions;
        let partition =
            partitions.get_mut(name).ok_or_else(|| Refusal::not_found(Kind::Partition, name))?;
        *partition = partition.with(options);
        // Whether a job could ever run, and so counts as demand, depends on its partition.
        self.unsettled.nodes.extend(self.cluster.nodes.ids());
        self.unsettled.queue = true;
        self.record_event(EventKind::ObjectChanged, name, None);
        Ok(())
    }
}
