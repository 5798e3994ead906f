//! The rules. A [`Command`] and a [`Cluster`] go in, and a new cluster with its events, or a
//! [`Refusal`], comes out. The engine has no I/O, wall clock, terminal or wording.
//!
//! The engine is built in floors. Each floor uses only the floors before it in this list:
//!
//! | Floor | Job |
//! |---|---|
//! | [`model`] | the data of a cluster, and the queries that read it |
//! | [`place`] | the placement rules, and the one placer |
//! | [`timeline`] | the free room on each node over time |
//! | [`change`] | puts work on nodes and takes it off, and keeps every sum true |
//! | [`shares`] | divides a group's slots among its consumers |
//! | [`domains`], [`jobs`] | the life cycle of each |
//! | [`slurm`], [`kubernetes`] | the rules that only that system has |
//! | [`queue`] | decides which waiting job starts next |
//! | [`commands`] | runs a command and settles the cluster; the one way in |

pub mod change;
pub mod commands;
pub mod domains;
#[cfg(test)]
pub mod invariants;
pub mod jobs;
pub mod kubernetes;
pub mod model;
pub mod place;
pub mod queue;
pub mod shares;
pub mod slurm;
pub mod timeline;

pub use model::cancel::CancelToken;
pub use model::cluster::Cluster;
pub use model::command::Command;
pub use model::outcome::Outcome;
pub use model::refusal::Refusal;
pub(crate) use model::spec::keywords;
pub use model::system::System;
pub use model::units::Name;

// Earlier paths, which go once the other folders import from the floors.
#[allow(unused_imports)]
pub(crate) use crate::engine::model::index::CompactCluster as Shelved;
pub mod apply {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::select::select;
}
pub mod assemble {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::commands::builder::ClusterBuilder as Assembly;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::commands::builder::TaskStart as Start;
}
pub mod cancel {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::cancel::CancelToken;
}
pub mod caveats {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::caveats::Caveat;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::caveats::CaveatScope as Bearing;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::caveats::Unsure;
}
pub mod census {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::census::counts::Counts;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::census::query::CountQuery as Subject;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::census::query::Counted as Whom;
    pub mod counts {
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::census::counts::Counts;
    }
    pub mod subject {
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::census::query::CountQuery as Subject;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::census::query::Counted as Whom;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::census::query::EligibleNodes as Among;
    }
}
pub mod cluster {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::cluster::Cluster;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::cluster::Template;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::cluster::Totals;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::group::Group;
}
pub mod command {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::command::AllowedHarm as Harm;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::command::Command;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::command::DomainVerb;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::command::EditVerb;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::command::JobEdit;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::command::NodeVerb;
}
pub mod diagnosis {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shortage::Candidates as Scope;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shortage::OwnedAsk as Need;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shortage::Progress;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shortage::Shortage;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::work::Cause;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::place::room::Room;
}
pub mod event {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::event::Event;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::event::EventKind;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::event::Events;
}
pub mod hostlist {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::hostlist::HostList;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::hostlist::HostListError;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::hostlist::compress;
}
pub mod labels {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::labels::HOSTNAME;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::labels::LabelTest as Check;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::labels::Labels;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::labels::NODE;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::labels::Requirement;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::labels::Selector;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::labels::TOPOLOGY_ZONE;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::labels::ZONE;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::labels::means_node;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::labels::means_zone;
}
pub mod ledger {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::ledger::Amounts;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::ledger::Delta as Entry;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::ledger::Ledger;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::ledger::Resource;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::ledger::Sum;
}
pub mod limits {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::limits::ADVANCE_WORK;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::limits::CONSUMERS;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::limits::COUNT;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::limits::DOMAINS;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::limits::JOBS;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::limits::LAST_TIME;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::limits::Limit;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::limits::NAME_BYTES;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::limits::NODES;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::limits::RESIZES;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::limits::SIZE;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::limits::TASKS;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::limits::TREE_DEPTH;
}
pub mod losses {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::losses::Losses;
}
pub mod node {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::node::Exemption;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::node::Free;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::node::HOST_TAG;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::node::Mode;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::node::Node;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::node::NodeOptions;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::node::NodeSpec;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::node::NodeState;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::node::Place;
}
pub mod quota {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::kubernetes::admission::AdmissionDenial as Ban;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::quota::Cap;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::quota::Measure;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::quota::Quota;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::quota::QuotaExcess as Excess;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::quota::QuotaOptions;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::quota::QuotaSpec;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::quota::Uncounted;
}
pub mod refusal {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::refusal::Invalid;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::refusal::Kind;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::refusal::PinFault;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::refusal::Refusal;
}
pub mod residents {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::residents::Resident;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::residents::WorkOnNode as Holder;
}
pub mod settings {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::settings::DEFAULT;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::settings::DrfRounding;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::settings::Packing;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::settings::Settings;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::settings::SettingsOptions;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::spec::Keyword;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::spec::Spec;
}
pub mod settle {
    #[cfg(test)]
    #[allow(unused_imports)]
    pub(crate) use crate::engine::commands::settle::resettled;
}
pub mod spec {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::spec::keywords;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::spec::spec;
}
pub mod system {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::system::System;
}
pub mod table {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::table::ConsumerId;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::table::DomainId;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::table::Id;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::table::JobId;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::table::NodeId;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::table::Table;
}
pub mod taints {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::taints::Effect;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::taints::NOT_READY;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::taints::Taint;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::taints::Toleration;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::taints::UNREACHABLE;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::taints::UNSCHEDULABLE;
}
pub mod units {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::Bytes;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::CORE;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::Clock;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::DAY;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::Decimal;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::Fraction;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::GIB;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::MIB;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::Milli;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::Name;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::Scale;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::Seconds;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::Time;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::units::narrow;
}
pub mod work {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::work::CountOrPercent as Portion;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::work::Even;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::work::Neighbours;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::work::Port;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::work::Protocol;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::work::Quantity;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::work::Resources;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::work::WorkOptions;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::work::WorkSpec;
}
pub mod workloads {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::kubernetes::Controller;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::kubernetes::NAMESPACE;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::kubernetes::Stage;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::kubernetes::WorkloadSpec;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::kubernetes::Workloads;
    pub mod budgets {
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::budgets::Allowance;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::budgets::BudgetOptions;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::budgets::BudgetSpec;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::budgets::EvictionBlock as Obstruction;
    }
    pub mod catalog {
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::catalog::Catalog;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::catalog::CatalogEntry as Fact;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::objects::LimitRangeOptions;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::objects::LimitRangeSpec;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::objects::NamespaceOptions;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::objects::NamespaceSpec;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::objects::PriorityClassOptions;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::objects::PriorityClassSpec;
    }
    pub mod manifest {
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::manifest::Contents;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::manifest::Manifest;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::manifest::Object;
    }
    pub mod pods {
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::pods::Pod;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::pods::PodHealth as Health;
    }
    pub mod rollout {
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::outcome::Surge;
    }
    pub mod storage {
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::storage::ClaimFault;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::storage::ClaimOptions;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::storage::ClaimSpec;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::storage::EPHEMERAL;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::storage::NUMBERED;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::storage::StorageClassOptions;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::storage::StorageClassSpec;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::storage::VolumeOptions;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::storage::VolumeSpec;
        #[allow(unused_imports)]
        pub(crate) use crate::engine::model::kubernetes::storage::WantedClaim as Wanted;
    }
}
