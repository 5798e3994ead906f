//! The commands: one table that drives parsing, completion and help.

use crate::engine::Command;
use crate::engine::command::{DomainVerb, EditVerb, NodeVerb};
use crate::language::args::Args;
use crate::language::codec::{Count, Flag, Form, GroupName, Span};
use crate::language::facts::{BUDGET, RESERVATION};
use crate::language::grammar::{Build, Verb, option, verb};
use crate::language::keys::{
    CONSUMER, DOMAIN, GROUP, JOB, KeyInfo, NODE, PROFILE, QUOTA, SHAPE, Tasks, infos,
};
use crate::language::request::{Change, Listing, Opening, Question, Request};
use crate::language::row_filter::RowFilter;
use crate::language::slurm::PARTITION;
use crate::language::special::{
    add_group, add_node, budget, consumer, harm, hosts, machine, only, profile, quota, report, set,
    shape, survive, why,
};
use crate::language::{ParseError, keys, planning, queues, sbatch, work};

const FORCE: KeyInfo =
    option("force", Form::Flag, "go on even if load has nowhere to go, or a budget says no");
const AS_JOB: KeyInfo = option("job", Form::Flag, "mean a job, though the name matches a domain");
const QUEUE: KeyInfo = option("queue", Form::Flag, "let tasks wait if they cannot start");
const REPLACE: KeyInfo = option("force", Form::Flag, "replace the file, whatever it holds");
const IN_GROUP: KeyInfo = option("group", Form::One, "the consumer's group");
const SURVIVE: KeyInfo =
    option("survive", Form::Flag, "keep room to lose any node; false keeps none");
const ZONES: KeyInfo = option("zones", Form::Flag, "keep room to lose any zone; false keeps none");
const MAX_MOVES: KeyInfo =
    option("max_moves", Form::One, "move no more replicas and tasks than this");
const GROWTH: KeyInfo = option("growth", Form::One, "of each step; by default, 5%");
const EVERY: KeyInfo = option("every", Form::One, "the time between two steps; by default, 30d");
const OF: KeyInfo =
    option("of", Form::One, "a name or glob of what grows; by default, all domains and services");
const NAMESPACE: KeyInfo =
    option("namespace", Form::One, "for objects that state none; by default, `default`");

const SIEVE: [KeyInfo; 2] = [
    option("where", Form::Many, "only such rows, as in zone=east,memory>80%"),
    option("sort", Form::Many, "by these columns; a minus before one puts the largest first"),
];

macro_rules! domain_verb {
    ($usage:literal, $verb:ident, $summary:literal) => {
        verb(
            $usage,
            $summary,
            Build::Command(|a| Ok(Command::domain(DomainVerb::$verb, &a.name(0)?))),
        )
    };
}

macro_rules! node_verb {
    ($usage:literal, $verb:ident, $summary:literal) => {
        verb(
            $usage,
            $summary,
            Build::Command(|a| {
                Ok(Command::Node { verb: NodeVerb::$verb, name: hosts(a)?, allows: harm(a)? })
            }),
        )
    };
}

/// A `show` question, with the filter that its options give.
fn filtered(show: Question, args: &Args) -> Result<Question, ParseError> {
    let filter = RowFilter::parse(args)?;
    Ok(if filter.is_empty() { show } else { Question::Filtered(Box::new(show), filter) })
}

macro_rules! show {
    ($usage:literal, $listing:ident, $summary:literal) => {
        show!($usage, Question::Show(Listing::$listing), $summary)
    };
    ($usage:literal, $question:expr, $summary:literal) => {
        verb($usage, $summary, Build::Question(|a| filtered($question, a))).keys(|| SIEVE.into())
    };
}

pub const VERBS: &[Verb] = &[
    verb(
        "create NAME",
        "create a domain",
        Build::Command(|a| Ok(Command::Create { name: a.name(0)?, options: a.options(DOMAIN)? })),
    )
    .keys(|| infos(DOMAIN)),
    verb("clone WORK NEW", "create a domain or job like another", Build::Command(work::clone)).extras(&[AS_JOB, QUEUE]),
    verb("rescale WORK COUNT", "add or drop replicas or tasks", Build::Command(work::rescale)).extras(&[AS_JOB, QUEUE]),
    verb("resize WORK", "change what each replica or task takes, where it stands", Build::Command(work::resize))
        .keys(|| {
            let sizes = ["index", "cache", "memory", "threads", "cores", "slots", "gpus", "storage", "resources"];
            only(work::all_keys(), |key| sizes.contains(&key))
        })
        .extras(&[
            option(
                "by",
                Form::One,
                "such as 30% or -10%: of a domain's index, cache and memory, or a job's cores and memory",
            ),
            option("times", Form::One, "with --by: so many times over"),
            AS_JOB,
        ]),
    verb("configure WORK", "change any other key", Build::Command(work::configure))
        .keys(|| only(work::all_keys(), |key| key != "nodes"))
        .extras(&[AS_JOB, QUEUE]),
    domain_verb!("idle DOMAIN", Idle, "free its resources until it is woken or queried"),
    domain_verb!("wake DOMAIN", Wake, "place an idle domain again"),
    domain_verb!("query DOMAIN", Query, "restart its idle timer, or wake it"),
    domain_verb!("disable DOMAIN", Disable, "free its resources until it is enabled"),
    domain_verb!("enable DOMAIN", Enable, "place a disabled domain again"),
    verb("delete WORK", "delete a domain or job", Build::Command(work::delete)).extras(&[AS_JOB]),
    verb("move WORK FROM TO", "move one replica or task", Build::Command(work::move_one)).extras(&[AS_JOB]),
    verb(
        "evict WORK NODE",
        "have one replica or task leave, within its budget, and be placed again",
        Build::Command(|a| Ok(Command::Evict { name: a.name(0)?, node: a.name(1)?, is_job: a.flag("job")? })),
    )
    .extras(&[AS_JOB]),
    verb(
        "promote DOMAIN NODE",
        "make a follower the leader",
        Build::Command(|a| Ok(Command::Promote { name: a.name(0)?, node: a.name(1)? })),
    ),
    verb("node add NAME", "add a node, or a host list of them", Build::Command(add_node)).keys(|| infos(NODE)).extras(
        &[
            option("like", Form::One, "copy this node or machine; `host` is the one that allot runs on"),
            option("zones", Form::Many, "put the nodes into these zones in turn"),
        ],
    ),
    verb(
        "node set NODE",
        "change a node; this may overcommit it",
        Build::Command(|a| Ok(Command::SetNode { name: hosts(a)?, options: a.some_options(NODE)? })),
    )
    .keys(|| infos(NODE)),
    node_verb!("node fail NODE", Fail, "lose a node and all on it"),
    node_verb!("node recover NODE", Recover, "bring a down node back, empty"),
    node_verb!("node cordon NODE", Cordon, "keep its load and take nothing new"),
    node_verb!("node uncordon NODE", Uncordon, "take new work again"),
    node_verb!("node drain NODE", Drain, "cordon it and move its load").extras(&[
        FORCE,
        option("allow_degraded", Form::Flag, "fewer replicas are fine, so long as one is left and budgets hold"),
    ]),
    node_verb!("node remove NODE", Remove, "drain it and remove it").extras(&[FORCE]),
    verb(
        "machine add NAME",
        "describe a kind of node that is not owned yet",
        Build::Command(|a| machine(a, EditVerb::Add)),
    )
    .keys(|| infos(NODE)),
    verb(
        "machine set MACHINE",
        "change a machine, for nodes added from now on",
        Build::Command(|a| machine(a, EditVerb::Set)),
    )
    .keys(|| infos(NODE)),
    verb("machine remove MACHINE", "remove a machine", Build::Command(|a| machine(a, EditVerb::Remove))),
    verb(
        "reservation add NAME",
        "keep nodes or cores for a time",
        Build::Command(|a| queues::reservation(a, EditVerb::Add)),
    )
    .keys(|| infos(RESERVATION)),
    verb(
        "reservation set RESERVATION",
        "change a reservation; what runs stays",
        Build::Command(|a| queues::reservation(a, EditVerb::Set)),
    )
    .keys(|| infos(RESERVATION)),
    verb(
        "reservation remove RESERVATION",
        "remove a reservation that no job names",
        Build::Command(|a| queues::reservation(a, EditVerb::Remove)),
    ),
    verb(
        "submit NAME",
        "submit a job",
        Build::Command(|a| {
            Ok(Command::Submit { name: a.name(0)?, options: a.options(JOB)?, queue: a.value::<Flag>("queue")? })
        }),
    )
    .keys(|| infos(JOB))
    .extras(&[QUEUE]),
    verb(
        "apply FILE",
        "create or update what a Kubernetes manifest has, all or none",
        Build::Command(|a| crate::language::manifest::read(a.word(0), a).map(Command::Apply)),
    )
    .extras(&[
        NAMESPACE,
        option("set_replicas", Form::Many, "a count in place of the file's, as in shop/web=4"),
        option("entry", Form::Many, "an object as `script` writes it; then the file is not read"),
    ]),
    verb(
        "finish JOB",
        "end its tasks, oldest first",
        Build::Command(|a| Ok(Command::Finish { name: a.name(0)?, count: a.value::<Tasks>("count")? })),
    )
    .extras(&[option("count", Form::One, "how many; by default, all")]),
    verb("release JOB", "let a held job start", Build::Command(|a| Ok(Command::Release { name: a.name(0)? }))),
    verb(
        "demand CONSUMER SLOTS",
        "declare what a leaf wants",
        Build::Command(|a| {
            Ok(Command::Demand {
                name: a.name(0)?,
                slots: a.read::<Count>(1, "slots")?,
                group: a.value::<GroupName>("group")?,
            })
        }),
    )
    .extras(&[IN_GROUP]),
    verb("consumer add NAME", "add a consumer to a plan", Build::Command(|a| consumer(a, EditVerb::Add)))
        .keys(|| infos(CONSUMER)),
    verb("consumer set CONSUMER", "change a consumer", Build::Command(|a| consumer(a, EditVerb::Set)))
        .keys(|| infos(CONSUMER)),
    verb(
        "consumer remove CONSUMER",
        "remove a consumer and all below it",
        Build::Command(|a| consumer(a, EditVerb::Remove)),
    )
    .extras(&[IN_GROUP]),
    verb("profile add NAME", "add a profile", Build::Command(|a| profile(a, EditVerb::Add))).keys(|| infos(PROFILE)),
    verb(
        "profile set PROFILE",
        "change a profile, for domains created from now on",
        Build::Command(|a| profile(a, EditVerb::Set)),
    )
    .keys(|| infos(PROFILE)),
    verb("profile remove PROFILE", "remove an unused profile", Build::Command(|a| profile(a, EditVerb::Remove))),
    verb("shape add NAME", "name a size of task", Build::Command(|a| shape(a, EditVerb::Add))).keys(|| infos(SHAPE)),
    verb(
        "shape set SHAPE",
        "change a shape, for jobs submitted from now on",
        Build::Command(|a| shape(a, EditVerb::Set)),
    )
    .keys(|| infos(SHAPE)),
    verb("shape remove SHAPE", "remove an unused shape", Build::Command(|a| shape(a, EditVerb::Remove))),
    verb("quota add NAME", "cap all the work that a selector picks out", Build::Command(|a| quota(a, EditVerb::Add)))
        .keys(|| infos(QUOTA)),
    verb("quota set QUOTA", "change a quota; what runs stays", Build::Command(|a| quota(a, EditVerb::Set)))
        .keys(|| infos(QUOTA)),
    verb("quota remove QUOTA", "remove a quota", Build::Command(|a| quota(a, EditVerb::Remove))),
    verb(
        "budget add NAME",
        "limit what a drain takes of the work that a selector picks out",
        Build::Command(|a| budget(a, EditVerb::Add)),
    )
    .keys(|| infos(BUDGET)),
    verb("budget set BUDGET", "change a disruption budget", Build::Command(|a| budget(a, EditVerb::Set)))
        .keys(|| infos(BUDGET)),
    verb("budget remove BUDGET", "remove a disruption budget", Build::Command(|a| budget(a, EditVerb::Remove))),
    verb(
        "partition set PARTITION",
        "change one of Slurm's partitions; what runs stays",
        Build::Command(|a| Ok(Command::SetPartition { name: a.name(0)?, options: a.some_options(PARTITION)? })),
    )
    .keys(|| infos(PARTITION)),
    verb("group add NAME", "set empty nodes apart, for work of their own", Build::Change(add_group))
        .keys(|| infos(GROUP))
        .extras(&[option("nodes", Form::One, "a name, glob or host list, such as n[01-04]")]),
    verb(
        "group set GROUP",
        "change how a group's slots are shared",
        Build::Command(|a| {
            Ok(Command::SetGroup { name: a.read::<GroupName>(0, "group")?, options: a.some_options(GROUP)? })
        }),
    )
    .keys(|| infos(GROUP)),
    verb("set KEY VALUE", "change a setting of the cluster, or one of `limits.`", Build::Command(set)),
    verb(
        "advance DURATION",
        "move the clock",
        Build::Command(|a| Ok(Command::Advance(a.read::<Span>(0, "duration")?))),
    ),
    verb("rebalance", "even out load and leaders", Build::Change(planning::rebalance)).extras(&[
        option("leaders", Form::Flag, "only hand over leadership"),
        MAX_MOVES,
        option("survive", Form::Flag, "give up no loss that is survived today"),
    ]),
    verb("consolidate", "empty and remove the nodes that save most", Build::Change(planning::consolidate))
        .extras(&[SURVIVE, ZONES, MAX_MOVES]),
    verb("scenario NAME", "switch to a scenario, or start it from here", Build::Other(planning::scenario)).extras(&[
        option("from", Form::One, "make it the same as this other one"),
        option("drop", Form::Flag, "delete it, with its changes; `undo` brings it back"),
    ]),
    verb("undo", "take back the last change", Build::Change(|_| Ok(Change::Undo))),
    verb("redo", "make it again", Build::Change(|_| Ok(Change::Redo))),
    verb("reset", "go back to the cluster as it was opened", Build::Change(|_| Ok(Change::Reset))),
    show!("show findings", Question::Findings, "what is wrong or close to it, the worst first"),
    show!("show nodes", Nodes, "capacity and use"),
    show!("show domains", Domains, "state, health and hosts"),
    show!("show jobs", Jobs, "what runs, what waits and why"),
    show!("show tasks", Tasks, "which task holds which node's slots, and until when"),
    show!("show bills", Bills, "what each job has used and cost, with totals"),
    show!("show shares", Shares, "each consumer's allocation"),
    show!("show profiles", Profiles, "starting values for domains"),
    show!("show shapes", Shapes, "named sizes of task"),
    show!("show partitions", Partitions, "Slurm's partitions, with their CPUs and limits"),
    show!("show reservations", Reservations, "which nodes are kept, and when"),
    show!("show machines", Machines, "kinds of node that could be bought"),
    show!("show groups", Groups, "each set of nodes, and how its slots are shared"),
    show!("show quotas", Quotas, "each cap, and how much of it is used"),
    show!("show budgets", Budgets, "each disruption budget, and how many pods it lets go"),
    show!("show capabilities", Question::Capabilities, "for each leaf and shape: what runs, waits and could start"),
    show!("show history", History, "the allocation, sampled over time"),
    show!("show events", Question::Events, "what each change so far caused"),
    verb("size", "the DRF grant on every node", Build::Question(|a| Ok(Question::Size(Box::new(a.options(JOB)?)))))
        .keys(|| only(infos(JOB), |key| key == "shape" || keys::find(SHAPE, key).is_some())),
    verb(
        "why [KIND] [NAME]",
        "explain a domain, job, pod, node or consumer, or the last refusal",
        Build::Question(why),
    )
    .extras(&[IN_GROUP]),
    verb("fit", "how many more of a domain, or with --shape of a job, fit", Build::Question(work::fit))
        .keys(|| only(work::all_keys(), |key| !["nodes", "state", "hold"].contains(&key)))
        .extras(&[
            option("survive", Form::Flag, "keep room to lose any one node"),
            option("at_least", Form::One, "fail unless this many fit"),
            option("domain", Form::Flag, "count domains, though there is --gpus, --storage or --priority"),
            option("job", Form::Flag, "count jobs, though no key says so"),
            option("file", Form::One, "count further copies of a Kubernetes manifest"),
            NAMESPACE,
        ]),
    verb("survive", "lose each node in turn and see what suffers", Build::Question(survive)).extras(&[
        option("zones", Form::Flag, "lose each zone instead"),
        option("allow_degraded", Form::Flag, "fewer replicas are fine, so long as one is left"),
        option("ignore", Form::Many, "excuse a node, zone, domain or job; may be a glob"),
    ]),
    verb(
        "grow [SCRIPT] [NODE...]",
        "the fewest nodes to add so that a script is accepted",
        Build::Question(planning::grow),
    )
    .extras(&[
        option("for", Form::One, "the coming work as a command, in place of a script"),
        option("like", Form::Many, "a kind to buy: a node or machine, or a list or glob of them"),
        option("wait", Form::One, "the mean wait to reach; the file is then a log, by default the last replayed"),
        option("mix", Form::Flag, "the cheapest mix of the kinds, with the script's work placed to suit"),
        SURVIVE,
        ZONES,
    ]),
    verb(
        "roll [NODES]",
        "the fewest safe waves in which to take every node out, and bring it back",
        Build::Question(planning::roll),
    )
    .extras(&[
        option("takes", Form::One, "how long a wave is out; by default, 30m"),
        option("at_once", Form::One, "the most nodes in a wave"),
        SURVIVE,
        ZONES,
    ]),
    verb("forecast", "how long growth fits, what runs out, and what to buy then", Build::Question(planning::forecast))
        .extras(&[
            GROWTH,
            EVERY,
            option("lasts", Form::One, "how long a purchase must last; by default, one more step"),
            OF,
            SURVIVE,
            ZONES,
        ]),
    verb(
        "when NAME [NAME]",
        "when a job will start, or a node be empty; `job` or `node` may come first",
        Build::Question(queues::when),
    ),
    verb(
        "sbatch [OPTIONS...] [SCRIPT]",
        "whether Slurm would run a job, let it wait or reject it",
        Build::Foreign(sbatch::parse),
    )
    .extras(&[option("uid", Form::One, "who submits it"), option("apply", Form::Flag, "put it into the model")]),
    verb("replay FILE", "how a log of jobs would have run on the cluster as it is", Build::Question(queues::replay))
        .extras(&[option("group", Form::One, "whose nodes and queueing; by default, that with most cores")]),
    verb("compare", "the scenarios side by side, and which to choose", Build::Question(planning::compare)).extras(&[
        GROWTH,
        EVERY,
        option("lasts", Form::One, "how long the choice must last; by default, 365d"),
        OF,
        SURVIVE,
        ZONES,
    ]),
    verb("diff", "what has changed since opening", Build::Question(|_| Ok(Question::Diff))),
    verb("report FILE", "write a recommendation and its grounds as a .md or .html page", Build::Other(report))
        .extras(&[REPLACE]),
    verb(
        "save [FILE]",
        "save the cluster",
        Build::Other(|a| Ok(Request::Save { path: a.optional_path(), force: a.flag("force")? })),
    )
    .extras(&[REPLACE]),
    verb(
        "script FILE",
        "write the commands so far, to replay",
        Build::Other(|a| Ok(Request::Script { path: a.path(0), force: a.flag("force")?, native: a.flag("native")? })),
    )
    .extras(&[
        option("native", Form::Flag, "as kubectl or scontrol lines to review, with the plan that was just shown"),
        REPLACE,
    ]),
    verb(
        "write FILE",
        "in the console: save the verdict, explanation or table in view, as text",
        Build::Other(|a| Ok(Request::Write { path: a.path(0), force: a.flag("force")?, text: String::new() })),
    )
    .extras(&[REPLACE]),
    verb(
        "new [FILE]",
        "in the console: start an empty cluster",
        Build::Other(|a| Ok(Request::Open(Opening::New(a.optional_path())))),
    ),
    verb(
        "open [CLUSTER]",
        "in the console: open a file or a sample",
        Build::Other(|a| Ok(Request::Open(Opening::Cluster(a.optional_path())))),
    ),
    verb(
        "tour [TOUR]",
        "in the console: play a tour or a script",
        Build::Other(|a| Ok(Request::Open(Opening::Tour(a.optional_path())))),
    ),
    verb(
        "recover",
        "in the console: bring back unsaved changes",
        Build::Other(|a| Ok(Request::Recover { discard: a.flag("discard")?, force: a.flag("force")? })),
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
