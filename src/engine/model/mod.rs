//! The data of a cluster, and the queries that read it. No code here chooses a node or runs a
//! command.
//!
//! Start with [`cluster`], which holds everything else. A cluster has nodes ([`node`]) and two
//! kinds of *work* that runs on them: a [`domain`] has replicas, and a [`job`] has tasks. A replica
//! or task on a node is a *resident* ([`residents`]), and one that needs a node is an *ask*
//! ([`ask`]).
//!
//! The *keys* of a thing are the settings that a file or a command states for it ([`spec`]). *File
//! order* is the order in which things were added to the cluster; it breaks every tie.

pub mod ask;
pub mod budgets;
pub mod cancel;
pub mod catalog;
pub mod caveats;
pub mod census;
pub mod cluster;
pub mod command;
pub mod domain;
pub mod event;
pub mod group;
pub mod hostlist;
pub mod index;
pub mod job;
pub mod kubernetes;
pub mod labels;
pub mod ledger;
pub mod limits;
mod load;
pub mod losses;
pub mod node;
pub mod number;
pub mod outcome;
pub mod pins;
pub mod queue;
pub mod quota;
pub mod refusal;
pub mod reservation;
pub mod residents;
pub mod select;
pub mod settings;
pub mod shares;
pub mod shortage;
pub mod signature;
pub mod slurm;
pub mod spec;
pub mod system;
pub mod table;
pub mod taints;
pub mod time_zone;
pub mod timers;
pub mod units;
pub mod variation;
pub mod work;
