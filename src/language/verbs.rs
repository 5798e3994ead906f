//! The table of commands, which drives parsing, completion and help. The commands that ask
//! questions are in `questions.rs`.

use crate::engine::Command;
use crate::engine::model::command::{DomainVerb, EditVerb, NodeVerb};
use crate::language::catalog::{BUDGET, RESERVATION};
use crate::language::codec::{Count, Flag, Form, GroupName, Span};
use crate::language::edit_args::{
    add_group, add_node, budget, consumer, harm, hosts, machine, profile, quota, set, shape,
};
use crate::language::grammar::{Build, Verb, only, option, verb};
use crate::language::keys::{
    CONSUMER, DOMAIN, GROUP, JOB, KeyInfo, NODE, PROFILE, QUOTA, SHAPE, Tasks, infos,
};
use crate::language::question_args::report;
use crate::language::request::{Change, Opening, Request};
use crate::language::slurm::PARTITION;
use crate::language::{edit_args, planning, questions, usage_args, work_args};

const FORCE: KeyInfo =
    option("force", Form::Flag, "go on even if load has nowhere to go, or a budget says no");
const AS_JOB: KeyInfo = option("job", Form::Flag, "mean a job, though the name matches a domain");
const QUEUE: KeyInfo = option("queue", Form::Flag, "let tasks wait if they cannot start");
const REPLACE: KeyInfo = option("force", Form::Flag, "replace the file, whatever it holds");
pub(super) const IN_GROUP: KeyInfo = option("group", Form::One, "the consumer's group");
const MAX_MOVES: KeyInfo =
    option("max_moves", Form::One, "move no more replicas and tasks than this");
pub(super) const NAMESPACE: KeyInfo =
    option("namespace", Form::One, "for objects that state none; by default, the context's");
pub(super) const SURVIVE: KeyInfo =
    option("survive", Form::Flag, "keep room to lose any node; false keeps none");
pub(super) const ZONES: KeyInfo =
    option("zones", Form::Flag, "keep room to lose any zone; false keeps none");

/// A command that takes only a domain's name.
macro_rules! domain_verb {
    ($usage:literal, $verb:ident, $summary:literal) => {
        verb(
            $usage,
            $summary,
            Build::Command(|args| Ok(Command::domain(DomainVerb::$verb, &args.name(0)?))),
        )
    };
}

/// A command that takes only nodes, and perhaps the harm that it may do.
macro_rules! node_verb {
    ($usage:literal, $verb:ident, $summary:literal) => {
        verb(
            $usage,
            $summary,
            Build::Command(|args| {
                Ok(Command::Node { verb: NodeVerb::$verb, name: hosts(args)?, allows: harm(args)? })
            }),
        )
    };
}

/// Every command, in the order in which help and the manual list them.
pub fn verbs() -> impl Iterator<Item = &'static Verb> + Clone {
    CHANGES.iter().chain(questions::VERBS).chain(FILE_COMMANDS)
}

/// The commands that change the cluster or its history.
const CHANGES: &[Verb] = &[
    verb("create NAME", "create a domain", Build::Command(work_args::create))
        .keys(|| infos(DOMAIN))
        .extras(&[option(
            "count",
            Form::One,
            "create so many, numbered NAME-1 and up; all or none",
        )]),
    verb("clone WORK NEW", "create a domain or job like another", Build::Command(work_args::clone))
        .extras(&[AS_JOB, QUEUE]),
    verb("rescale WORK COUNT", "add or drop replicas or tasks", Build::Command(work_args::rescale))
        .extras(&[AS_JOB, QUEUE]),
    verb(
        "resize WORK",
        "change what each replica or task takes, where it stands",
        Build::Command(work_args::resize),
    )
    .keys(|| {
        let sizes = [
            "index",
            "cache",
            "memory",
            "threads",
            "cores",
            "slots",
            "gpus",
            "storage",
            "resources",
        ];
        only(work_args::all_keys(), |key| sizes.contains(&key))
    })
    .extras(&[
        option(
            "by",
            Form::One,
            "such as 30% or -10%: of a domain's index, cache and memory, or a job's \
             cores and memory",
        ),
        option("times", Form::One, "with --by: so many times over"),
        option("only", Form::One, "with --by: memory alone, or cpu for cores or threads alone"),
        option("group", Form::One, "only the domains of this group"),
        option(
            "container",
            Form::One,
            "on Kubernetes: give this container the sizes that follow, and roll the workload out; \
             repeat it for others",
        ),
        option("cores_limit", Form::One, "a container's CPU limit"),
        option("memory_limit", Form::One, "a container's memory limit"),
        AS_JOB,
    ]),
    verb("configure WORK", "change any other key", Build::Command(work_args::configure))
        .keys(|| only(work_args::all_keys(), |key| key != "nodes"))
        .extras(&[AS_JOB, QUEUE]),
    domain_verb!("idle DOMAIN", Idle, "free its resources until it is woken or queried"),
    domain_verb!("wake DOMAIN", Wake, "place an idle domain again"),
    domain_verb!("query DOMAIN", Query, "restart its idle timer, or wake it"),
    domain_verb!("disable DOMAIN", Disable, "free its resources until it is enabled"),
    domain_verb!("enable DOMAIN", Enable, "place a disabled domain again"),
    verb("delete WORK", "delete a domain or job", Build::Command(work_args::delete))
        .extras(&[AS_JOB]),
    verb("move WORK FROM TO", "move one replica or task", Build::Command(work_args::move_one))
        .extras(&[AS_JOB]),
    verb(
        "evict WORK NODE",
        "have one replica or task leave, within its budget, and be placed again",
        Build::Command(|args| {
            Ok(Command::Evict {
                name: args.name(0)?,
                node: args.name(1)?,
                is_job: args.flag("job")?,
            })
        }),
    )
    .extras(&[AS_JOB]),
    verb(
        "promote DOMAIN NODE",
        "make a follower the leader",
        Build::Command(|args| Ok(Command::Promote { name: args.name(0)?, node: args.name(1)? })),
    ),
    verb("node add NAME", "add a node, or a host list of them", Build::Command(add_node))
        .keys(|| infos(NODE))
        .extras(&[
            option(
                "like",
                Form::One,
                "copy this node or machine; `host` is the one that allot runs on",
            ),
            option("zones", Form::Many, "put the nodes into these zones in turn"),
        ]),
    verb(
        "node set NODE",
        "change a node; this may overcommit it",
        Build::Command(|args| {
            Ok(Command::SetNode { name: hosts(args)?, options: args.some_options(NODE)? })
        }),
    )
    .keys(|| infos(NODE)),
    node_verb!("node fail NODE", Fail, "lose a node and all on it"),
    node_verb!("node recover NODE", Recover, "bring a down node back, empty"),
    node_verb!("node cordon NODE", Cordon, "keep its load and take nothing new"),
    node_verb!("node uncordon NODE", Uncordon, "take new work again"),
    node_verb!("node drain NODE", Drain, "cordon it and move its load").extras(&[
        FORCE,
        option(
            "allow_degraded",
            Form::Flag,
            "fewer replicas are fine, so long as one is left and budgets hold",
        ),
    ]),
    node_verb!("node remove NODE", Remove, "drain it and remove it").extras(&[FORCE]),
    verb(
        "machine add NAME",
        "describe a kind of node that is not owned yet",
        Build::Command(|args| machine(args, EditVerb::Add)),
    )
    .keys(|| infos(NODE)),
    verb(
        "machine set MACHINE",
        "change a machine, for nodes added from now on",
        Build::Command(|args| machine(args, EditVerb::Set)),
    )
    .keys(|| infos(NODE)),
    verb(
        "machine remove MACHINE",
        "remove a machine",
        Build::Command(|args| machine(args, EditVerb::Remove)),
    ),
    verb(
        "reservation add NAME",
        "keep nodes or cores for a time",
        Build::Command(|args| edit_args::reservation(args, EditVerb::Add)),
    )
    .keys(|| infos(RESERVATION)),
    verb(
        "reservation set RESERVATION",
        "change a reservation; what runs stays",
        Build::Command(|args| edit_args::reservation(args, EditVerb::Set)),
    )
    .keys(|| infos(RESERVATION)),
    verb(
        "reservation remove RESERVATION",
        "remove a reservation that no job names",
        Build::Command(|args| edit_args::reservation(args, EditVerb::Remove)),
    ),
    verb(
        "submit NAME",
        "submit a job",
        Build::Command(|args| {
            Ok(Command::Submit {
                name: args.name(0)?,
                options: args.options(JOB)?,
                queue: args.value::<Flag>("queue")?,
            })
        }),
    )
    .keys(|| infos(JOB))
    .extras(&[QUEUE]),
    verb(
        "apply FILE",
        "create or update what a Kubernetes manifest has, all or none",
        Build::Command(|args| {
            crate::language::manifest::read(args.word(0), args).map(Command::Apply)
        }),
    )
    .extras(&[
        NAMESPACE,
        option("set_replicas", Form::Many, "a count in place of the file's, as in shop/web=4"),
        option("entry", Form::Many, "an object as `script` writes it; then the file is not read"),
    ]),
    verb(
        "finish JOB",
        "end its tasks, oldest first",
        Build::Command(|args| {
            Ok(Command::Finish { name: args.name(0)?, count: args.value::<Tasks>("count")? })
        }),
    )
    .extras(&[option("count", Form::One, "how many; by default, all")]),
    verb(
        "release JOB",
        "let a held job start",
        Build::Command(|args| Ok(Command::Release { name: args.name(0)? })),
    ),
    verb(
        "demand CONSUMER SLOTS",
        "declare what a leaf wants",
        Build::Command(|args| {
            Ok(Command::Demand {
                name: args.name(0)?,
                slots: args.read::<Count>(1, "slots")?,
                group: args.value::<GroupName>("group")?,
            })
        }),
    )
    .extras(&[IN_GROUP]),
    verb(
        "consumer add NAME",
        "add a consumer to a plan",
        Build::Command(|args| consumer(args, EditVerb::Add)),
    )
    .keys(|| infos(CONSUMER)),
    verb(
        "consumer set CONSUMER",
        "change a consumer",
        Build::Command(|args| consumer(args, EditVerb::Set)),
    )
    .keys(|| infos(CONSUMER)),
    verb(
        "consumer remove CONSUMER",
        "remove a consumer and all below it",
        Build::Command(|args| consumer(args, EditVerb::Remove)),
    )
    .extras(&[IN_GROUP]),
    verb("profile add NAME", "add a profile", Build::Command(|args| profile(args, EditVerb::Add)))
        .keys(|| infos(PROFILE)),
    verb(
        "profile set PROFILE",
        "change a profile, for domains created from now on",
        Build::Command(|args| profile(args, EditVerb::Set)),
    )
    .keys(|| infos(PROFILE)),
    verb(
        "profile remove PROFILE",
        "remove an unused profile",
        Build::Command(|args| profile(args, EditVerb::Remove)),
    ),
    verb(
        "shape add NAME",
        "name a size of task",
        Build::Command(|args| shape(args, EditVerb::Add)),
    )
    .keys(|| infos(SHAPE)),
    verb(
        "shape set SHAPE",
        "change a shape, for jobs submitted from now on",
        Build::Command(|args| shape(args, EditVerb::Set)),
    )
    .keys(|| infos(SHAPE)),
    verb(
        "shape remove SHAPE",
        "remove an unused shape",
        Build::Command(|args| shape(args, EditVerb::Remove)),
    ),
    verb(
        "quota add NAME",
        "cap all the work that a selector picks out",
        Build::Command(|args| quota(args, EditVerb::Add)),
    )
    .keys(|| infos(QUOTA)),
    verb(
        "quota set QUOTA",
        "change a quota; what runs stays",
        Build::Command(|args| quota(args, EditVerb::Set)),
    )
    .keys(|| infos(QUOTA)),
    verb(
        "quota remove QUOTA",
        "remove a quota",
        Build::Command(|args| quota(args, EditVerb::Remove)),
    ),
    verb(
        "budget add NAME",
        "limit what a drain takes of the work that a selector picks out",
        Build::Command(|args| budget(args, EditVerb::Add)),
    )
    .keys(|| infos(BUDGET)),
    verb(
        "budget set BUDGET",
        "change a disruption budget",
        Build::Command(|args| budget(args, EditVerb::Set)),
    )
    .keys(|| infos(BUDGET)),
    verb(
        "budget remove BUDGET",
        "remove a disruption budget",
        Build::Command(|args| budget(args, EditVerb::Remove)),
    ),
    verb(
        "partition set PARTITION",
        "change one of Slurm's partitions; what runs stays",
        Build::Command(|args| {
            Ok(Command::SetPartition {
                name: args.name(0)?,
                options: args.some_options(PARTITION)?,
            })
        }),
    )
    .keys(|| infos(PARTITION)),
    verb(
        "group add NAME",
        "set empty nodes apart, for work of their own",
        Build::Change(add_group),
    )
    .keys(|| infos(GROUP))
    .extras(&[option("nodes", Form::One, "a name, glob or host list, such as n[01-04]")]),
    verb(
        "group set GROUP",
        "change how a group's slots are shared",
        Build::Command(|args| {
            Ok(Command::SetGroup {
                name: args.read::<GroupName>(0, "group")?,
                options: args.some_options(GROUP)?,
            })
        }),
    )
    .keys(|| infos(GROUP)),
    verb(
        "set KEY VALUE",
        "change a setting of the cluster, or one of `limits.`",
        Build::Command(set),
    ),
    verb(
        "advance DURATION",
        "move the clock",
        Build::Command(|args| Ok(Command::Advance(args.read::<Span>(0, "duration")?))),
    ),
    verb("rebalance", "even out load and leaders", Build::Change(planning::rebalance)).extras(&[
        option("leaders", Form::Flag, "only hand over leadership"),
        MAX_MOVES,
        option("survive", Form::Flag, "give up no loss that is survived today"),
    ]),
    verb(
        "consolidate",
        "empty and remove the nodes that save most",
        Build::Change(planning::consolidate),
    )
    .extras(&[SURVIVE, ZONES, MAX_MOVES]),
    verb(
        "rightsize [WORK]",
        "set requests from measured use, and say which nodes that frees",
        Build::Change(planning::rightsize),
    )
    .extras(&[SURVIVE, ZONES]),
    verb(
        "scenario NAME",
        "switch to a scenario, or start it from here",
        Build::Other(planning::scenario),
    )
    .extras(&[
        option("from", Form::One, "make it the same as this other one"),
        option("drop", Form::Flag, "delete it, with its changes; `undo` brings it back"),
    ]),
    verb("undo", "take back the last change", Build::Change(|_| Ok(Change::Undo))),
    verb("redo", "make it again", Build::Change(|_| Ok(Change::Redo))),
    verb("reset", "go back to the cluster as it was opened", Build::Change(|_| Ok(Change::Reset))),
    verb(
        "forget [STEP]",
        "remove a change that `show blocked` lists, or all of them",
        Build::Change(|args| match args.word(0) {
            "" => Ok(Change::Forget(None)),
            _ => Ok(Change::Forget(Some(args.read::<Count>(0, "STEP")?))),
        }),
    ),
];

/// The commands that read or write files.
const FILE_COMMANDS: &[Verb] = &[
    verb(
        "usage [SOURCE]",
        "read a history of measured CPU and memory, from a CSV file or the URL of Prometheus",
        Build::Other(usage_args::usage),
    )
    .extras(usage_args::OPTIONS),
    verb(
        "report FILE",
        "write a recommendation and its grounds as a .md or .html page",
        Build::Other(report),
    )
    .extras(&[REPLACE]),
    verb(
        "save [FILE]",
        "save the cluster",
        Build::Other(|args| {
            Ok(Request::Save { path: args.optional_path(), force: args.flag("force")? })
        }),
    )
    .extras(&[REPLACE]),
    verb(
        "script FILE",
        "write the commands so far, to replay",
        Build::Other(|args| {
            Ok(Request::ExportScript {
                path: args.path(0),
                force: args.flag("force")?,
                native: args.flag("native")?,
            })
        }),
    )
    .extras(&[
        option(
            "native",
            Form::Flag,
            "as kubectl or scontrol lines to review, with the plan that was just shown",
        ),
        REPLACE,
    ]),
    verb(
        "write FILE",
        "in the console: save the verdict, explanation or table in view, as text",
        Build::Other(|args| {
            Ok(Request::Write {
                path: args.path(0),
                force: args.flag("force")?,
                text: String::new(),
            })
        }),
    )
    .extras(&[REPLACE]),
    verb(
        "new [FILE]",
        "in the console: start an empty cluster",
        Build::Other(|args| Ok(Request::Open(Opening::New(args.optional_path())))),
    ),
    verb(
        "open [CLUSTER...]",
        "in the console: open a file, a sample or spreadsheets",
        Build::Other(|args| Ok(Request::Open(Opening::Cluster(args.paths())))),
    ),
    verb(
        "tour [TOUR]",
        "in the console: play a tour or a script",
        Build::Other(|args| Ok(Request::Open(Opening::Tour(args.optional_path())))),
    ),
    verb(
        "recover",
        "in the console: bring back unsaved changes",
        Build::Other(|args| {
            Ok(Request::Recover { discard: args.flag("discard")?, force: args.flag("force")? })
        }),
    )
    .extras(&[
        option("discard", Form::Flag, "forget them instead"),
        option("force", Form::Flag, "let them overwrite newer changes"),
    ]),
    verb(
        "refresh",
        "in the console: read the cluster again and replay your changes",
        Build::Other(|_| Ok(Request::Refresh)),
    ),
];
