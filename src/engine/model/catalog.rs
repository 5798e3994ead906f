//! The catalog: named objects that take no room on a node, but that rules and commands refer to.
//! These are Kubernetes' objects, Slurm's policy, machines and reservations.

use imbl::OrdMap;

use crate::engine::Name;
use crate::engine::model::budgets::BudgetSpec;
use crate::engine::model::census::anchors::SelectorIndex;
use crate::engine::model::kubernetes::autoscalers::AutoscalerSpec;
use crate::engine::model::kubernetes::objects::{
    API_SERVER, ApiServerSpec, DeviceClassSpec, LimitRangeSpec, NamespaceSpec, OtherObjectsSpec,
    PriorityClassSpec, RuntimeClassSpec,
};
use crate::engine::model::kubernetes::storage::{ClaimSpec, StorageClassSpec, VolumeSpec};
use crate::engine::model::labels::Labels;
use crate::engine::model::ledger::Delta;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::reservation::ReservationSpec;
use crate::engine::model::slurm::policy::{PartitionSpec, QosSpec, SchedulerSpec};

/// Defines [`Catalog`], with a map for each kind of object, and [`CatalogEntry`], with a variant
/// for each kind.
macro_rules! catalog {
    ($($table:ident: $variant:ident($spec:ty),)*) => {
        /// The objects of each kind, by name.
        #[derive(Clone, Debug, Default)]
        pub struct Catalog {
            $(pub $table: OrdMap<Name, $spec>,)*
            /// The names of the budgets, by selector.
            budget_selectors: SelectorIndex<Name>,
        }

        /// One entry of the catalog, without its name.
        #[derive(Clone, Debug, PartialEq)]
        #[allow(clippy::large_enum_variant)]
        pub enum CatalogEntry { $($variant($spec),)* }

        impl Catalog {
            /// Adds an entry. Returns false if it replaced one of the same kind and name.
            pub fn insert(&mut self, name: Name, entry: CatalogEntry) -> bool {
                if let CatalogEntry::Budget(budget) = &entry {
                    self.unfile_budget(&name);
                    self.budget_selectors.update(Delta::Add, &budget.of, name.clone());
                }
                match entry {
                    $(CatalogEntry::$variant(spec) => self.$table.insert(name, spec).is_none(),)*
                }
            }

            /// Whether the catalog has an equal entry under this name.
            pub fn has(&self, name: &Name, entry: &CatalogEntry) -> bool {
                match entry {
                    $(CatalogEntry::$variant(spec) => self.$table.get(name) == Some(spec),)*
                }
            }

            pub fn has_same_entries(&self, other: &Self) -> bool {
                $(self.$table == other.$table)&&*
            }

            /// Every entry with its name, kind by kind.
            pub fn all_entries(&self) -> impl Iterator<Item = (&Name, CatalogEntry)> {
                std::iter::empty()$(.chain(self.$table.iter().map(|(name, spec)| {
                    (name, CatalogEntry::$variant(spec.clone()))
                })))*
            }
        }
    };
}

catalog! {
    namespaces: Namespace(NamespaceSpec),
    limit_ranges: LimitRange(LimitRangeSpec),
    priority_classes: PriorityClass(PriorityClassSpec),
    budgets: Budget(BudgetSpec),
    autoscalers: Autoscaler(AutoscalerSpec),
    api_servers: ApiServer(ApiServerSpec),
    other_objects: OtherObjects(OtherObjectsSpec),
    runtime_classes: RuntimeClass(RuntimeClassSpec),
    device_classes: DeviceClass(DeviceClassSpec),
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
    fn unfile_budget(&mut self, name: &Name) {
        if let Some(budget) = self.budgets.get(name) {
            self.budget_selectors.update(Delta::Remove, &budget.of, name.clone());
        }
    }

    pub fn remove_budget(&mut self, name: &Name) -> Option<BudgetSpec> {
        self.unfile_budget(name);
        self.budgets.remove(name)
    }

    /// The budgets that select work with these labels, in the order of their names.
    pub fn budgets_selecting(&self, labels: &Labels) -> impl Iterator<Item = (&Name, &BudgetSpec)> {
        let names = self.budget_selectors.candidates(labels).into_iter();
        names
            .filter_map(|name| self.budgets.get_key_value(&name))
            .filter(|(_, budget)| budget.of.selects(labels))
    }

    /// Whether the entry names a claim or a volume that is already bound. Applying such an entry
    /// again must not undo the binding.
    pub fn has_bound(&self, name: &Name, entry: &CatalogEntry) -> bool {
        match entry {
            CatalogEntry::Claim(_) => self.claims.get(name).is_some_and(|claim| claim.bound),
            CatalogEntry::Volume(_) => {
                self.claims.values().any(|claim| claim.bound && claim.volume.as_ref() == Some(name))
            }
            _ => false,
        }
    }

    pub fn api_server(&self) -> Option<&ApiServerSpec> {
        self.api_servers.get(API_SERVER)
    }

    /// Whether Dynamic Resource Allocation serves this extended resource. Each class also serves
    /// one that is named after it.
    pub fn has_device_class_for(&self, resource: &Name) -> bool {
        resource.starts_with("deviceclass.resource.kubernetes.io/")
            || self.device_classes.values().any(|class| class.resource.as_ref() == Some(resource))
    }

    /// The limit ranges of a namespace. Each is named `namespace/name`.
    pub fn limit_ranges_of(
        &self,
        namespace: &str,
    ) -> impl Iterator<Item = (&Name, &LimitRangeSpec)> {
        let prefix: Name = format!("{namespace}/").into();
        self.limit_ranges
            .range(prefix.clone()..)
            .take_while(move |(name, _)| name.starts_with(&*prefix))
    }
}
