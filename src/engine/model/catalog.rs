//! What holds no room itself, but rules and commands refer to: Kubernetes' objects, Slurm's policy,
//! machines and reservations.

use imbl::OrdMap;

use crate::engine::model::budgets::BudgetSpec;
use crate::engine::model::kubernetes::objects::{LimitRangeSpec, NamespaceSpec, PriorityClassSpec};
use crate::engine::model::kubernetes::storage::{ClaimSpec, StorageClassSpec, VolumeSpec};
use crate::engine::model::node::NodeSpec;
use crate::engine::model::reservation::ReservationSpec;
use crate::engine::model::slurm::policy::{PartitionSpec, QosSpec, SchedulerSpec};
use crate::engine::model::units::Name;

macro_rules! catalog {
    ($($table:ident: $variant:ident($spec:ty),)*) => {
        #[derive(Clone, Debug, Default)]
        pub struct Catalog { $(pub $table: OrdMap<Name, $spec>,)* }

        /// One entry of the catalog, without its name.
        #[derive(Clone, Debug, PartialEq)]
        #[allow(clippy::large_enum_variant)]
        pub enum CatalogEntry { $($variant($spec),)* }

        impl Catalog {
            /// False if it replaces one of the same kind and name.
            pub fn insert(&mut self, name: Name, fact: CatalogEntry) -> bool {
                match fact { $(CatalogEntry::$variant(spec) => self.$table.insert(name, spec).is_none(),)* }
            }

            pub fn has(&self, name: &Name, fact: &CatalogEntry) -> bool {
                match fact { $(CatalogEntry::$variant(spec) => self.$table.get(name) == Some(spec),)* }
            }

            pub fn facts(&self) -> impl Iterator<Item = (&Name, CatalogEntry)> {
                std::iter::empty()$(.chain(self.$table.iter().map(|(name, spec)| (name, CatalogEntry::$variant(spec.clone())))))*
            }
        }
    };
}

catalog! {
    namespaces: Namespace(NamespaceSpec),
    limit_ranges: LimitRange(LimitRangeSpec),
    priority_classes: PriorityClass(PriorityClassSpec),
    budgets: Budget(BudgetSpec),
    storage_classes: StorageClass(StorageClassSpec),
    volumes: Volume(VolumeSpec),
    claims: Claim(ClaimSpec),
    machines: Machine(NodeSpec),
    reservations: Reservation(ReservationSpec),
    schedulers: Scheduler(SchedulerSpec),
    partitions: Partition(PartitionSpec),
    qos: Qos(QosSpec),
}

impl Catalog {
    /// Whether it is a claim or a volume that is bound, which applying it again does not undo.
    pub fn has_bound(&self, name: &Name, fact: &CatalogEntry) -> bool {
        let is_claim = matches!(fact, CatalogEntry::Claim(_))
            && self.claims.get(name).is_some_and(|claim| claim.bound);
        let has_it = |claim: &ClaimSpec| claim.bound && claim.volume.as_ref() == Some(name);
        is_claim || (matches!(fact, CatalogEntry::Volume(_)) && self.claims.values().any(has_it))
    }

    pub fn limit_ranges_of(
        &self,
        namespace: &str,
    ) -> impl Iterator<Item = (&Name, &LimitRangeSpec)> {
        let start: Name = format!("{namespace}/").into();
        self.limit_ranges
            .range(start.clone()..)
            .take_while(move |(name, _)| name.starts_with(&*start))
    }
}
