//! What a key does to the selection: it becomes a command, a form or a question.

use super::app::{App, Popup, Tab};
use super::editor::Editor;
use super::form::Form;
use super::keymap::Action;
use super::lists::Pane;
use super::rows::Row;
use crate::engine::command::{DomainVerb, EditVerb, NodeVerb};
use crate::engine::domains::{Domain, DomainState};
use crate::engine::event::{EventKind, Events};
use crate::engine::jobs::Job;
use crate::engine::node::{Node, NodeState};
use crate::engine::place::WorkId;
use crate::engine::refusal::Kind;
use crate::engine::settings::{DEFAULT, Keyword};
use crate::engine::shares::{Consumer, ConsumerOptions, Policy};
use crate::engine::table::JobId;
use crate::engine::units::Decimal;
use crate::engine::{Cluster, Command, Name, limits};
use crate::language::Question;
use crate::language::request::Listing;
use crate::plan::fit::FitQuery;
use crate::report::capabilities::shape;
use crate::report::page::Tone;
use crate::report::{events, plans, pool, survival};

/// What a key comes to.
pub enum Deed {
    Run(Command),
    Ask(String, Command),
    Open(Form),
}

fn on_domain(cluster: &Cluster, domain: &Domain, action: Action) -> Option<(&'static str, Deed)> {
    let (name, replicas, state) = (&domain.name, domain.spec.replicas, domain.spec.state);
    let (act, rescale) = (
        |verb: DomainVerb| (verb.word(), Deed::Run(Command::domain(verb, name))),
        |replicas| Deed::Run(Command::Rescale { name: name.clone(), replicas }),
    );
    Some(match action {
        Action::Rescale => ("rescale", Deed::Open(Form::rescale(name, replicas))),
        Action::More => ("replica", rescale(replicas + 1)),
        Action::Fewer if replicas > 1 => ("", rescale(replicas - 1)),
        Action::Idle if state == DomainState::Active => act(DomainVerb::Idle),
        Action::Wake if state == DomainState::Idle => act(DomainVerb::Wake),
        Action::Enable => act(if state == DomainState::Disabled { DomainVerb::Enable } else { DomainVerb::Disable }),
        Action::Edit => ("edit", Deed::Open(Form::edit_domain(cluster, name))),
        Action::Delete => {
            ("delete", Deed::Ask(format!("Delete domain {name}?"), Command::domain(DomainVerb::Delete, name)))
        }
        _ => return None,
    })
}

fn on_job(cluster: &Cluster, id: JobId, action: Action) -> Option<(&'static str, Deed)> {
    let Job { name, spec, .. } = &cluster.jobs[id];
    let rescale = |count| Deed::Run(cluster.rescale_command(WorkId::Job(id), count));
    Some(match action {
        Action::Rescale if spec.hold => ("release", Deed::Run(Command::Release { name: name.clone() })),
        Action::Rescale => ("rescale", Deed::Open(Form::rescale(name, spec.count).of_job())),
        Action::More => ("task", rescale(spec.count + 1)),
        Action::Fewer if spec.count > 1 => ("", rescale(spec.count - 1)),
        Action::Edit => ("edit", Deed::Open(Form::edit_job(cluster, name))),
        Action::Delete => {
            let question = format!("End all tasks of job {name}?");
            ("finish", Deed::Ask(question, Command::Finish { name: name.clone(), count: None }))
        }
        _ => return None,
    })
}

fn on_node(cluster: &Cluster, node: &Node, action: Action) -> Option<(&'static str, Deed)> {
    let (name, state) = (&node.name, node.spec.state);
    let act = |verb: NodeVerb| (verb.word(), Deed::Run(Command::node(verb, name)));
    Some(match (action, state) {
        (Action::Fail, NodeState::Down) => act(NodeVerb::Recover),
        (Action::Fail, _) => act(NodeVerb::Fail),
        (Action::Cordon, NodeState::Up) => act(NodeVerb::Cordon),
        (Action::Cordon, NodeState::Cordoned) => act(NodeVerb::Uncordon),
        (Action::Drain, NodeState::Up | NodeState::Cordoned) => act(NodeVerb::Drain),
        (Action::Edit, _) => {
            ("edit", Deed::Open(Form::new(cluster, format!("Edit {name}"), "node set", Some(name.clone()), &[])))
        }
        (Action::Delete, _) => {
            ("remove", Deed::Ask(format!("Drain and remove node {name}?"), Command::node(NodeVerb::Remove, name)))
        }
        _ => return None,
    })
}

/// About a fiftieth of `whole`, as a round number, so that a held key crosses it in a second or two.
fn stride(whole: u64) -> u64 {
    let rough = (whole / 50).max(1);
    let unit = 10u64.pow(rough.ilog10());
    rough / unit * unit
}

fn on_consumer(cluster: &Cluster, consumer: &Consumer, action: Action) -> Option<(&'static str, Deed)> {
    let (name, spec, plan) = (consumer.name.clone(), &consumer.spec, cluster.groups.get(&consumer.spec.group)?);
    let group = Some(spec.group.clone()).filter(|_| cluster.plans().len() > 1);
    let edit = |verb, options| Command::Consumer {
        verb,
        name: name.clone(),
        options: ConsumerOptions { group: group.clone(), ..options },
    };
    let demand = |slots: u64| {
        Deed::Run(Command::Demand { name: name.clone(), slots: slots.min(limits::COUNT), group: group.clone() })
    };
    let (step, is_leaf) = (stride(plan.pool()), consumer.children.is_empty());
    let weigh = |weight: u64| {
        if action == Action::Heavier {
            weight + stride(weight * 5)
        } else {
            weight.saturating_sub(stride(weight.saturating_sub(1) * 5))
        }
    };
    Some(match action {
        Action::More if is_leaf => ("demand", demand(spec.demand + step)),
        // Demand beyond the pool changes nothing, so the first press skips it.
        Action::Fewer if is_leaf && spec.demand > 0 => ("", demand(spec.demand.min(plan.pool()).saturating_sub(step))),
        Action::Heavier | Action::Lighter if plan.spec.policy == Policy::Hybrid => {
            let now = cluster.share(cluster.consumer_id(&spec.group, &name)?)?.figures.hybrid_own;
            (
                "weight",
                Deed::Run(edit(
                    EditVerb::Set,
                    ConsumerOptions { hybrid_own: Some(Some(weigh(now))), ..Default::default() },
                )),
            )
        }
        Action::Heavier | Action::Lighter => {
            let (whole, fraction) = (spec.ratio.0 / Decimal::SCALE, spec.ratio.0 % Decimal::SCALE);
            (
                "ratio",
                Deed::Run(edit(
                    EditVerb::Set,
                    ConsumerOptions {
                        ratio: Some(Decimal(weigh(whole) * Decimal::SCALE + fraction)),
                        ..Default::default()
                    },
                )),
            )
        }
        Action::Edit => (
            "edit",
            Deed::Open(
                Form::new(
                    cluster,
                    format!("Edit {name}"),
                    "consumer set",
                    Some(name.clone()),
                    &["ratio", "own", "demand"],
                )
                .with("group", group.as_deref()),
            ),
        ),
        Action::Delete => (
            "remove",
            Deed::Ask(
                format!("Remove consumer {name} and all below it?"),
                edit(EditVerb::Remove, ConsumerOptions::default()),
            ),
        ),
        _ => return None,
    })
}

impl App {
    /// The word for the footer and the deed, if the key does anything to this row.
    pub fn deed(&self, row: &Row, action: Action) -> Option<(&'static str, Deed)> {
        let cluster = self.cluster();
        match (row, action) {
            (Row::Domain(id), _) => on_domain(cluster, &cluster.domains[*id], action),
            (Row::Node(id), _) => on_node(cluster, &cluster.nodes[*id], action),
            (Row::Consumer(id, _), _) => on_consumer(cluster, &cluster.consumers[*id], action),
            (Row::Failure(_), Action::Fail) => {
                on_node(cluster, cluster.nodes.named(&self.outlook.failure(row)?.name)?, action)
            }
            (Row::Job(id), _) => on_job(cluster, *id, action),
            _ => None,
        }
    }

    pub fn act_on_selection(&mut self, action: Action) {
        match self.selection().and_then(|row| self.deed(&row, action)).map(|(_, deed)| deed) {
            Some(Deed::Run(command)) => self.run_line(&command.to_string(), None),
            Some(Deed::Ask(question, command)) => {
                self.editor = Some(Editor::Confirm { question, command: command.to_string() })
            }
            Some(Deed::Open(form)) => self.editor = Some(Editor::Form(form)),
            None => {
                let (key, help) = (self.config.keymap.key(action), super::keymap::BINDINGS[action as usize].help);
                self.say(Tone::Warning, format!("{key} ({help}) does not apply to what is selected."));
            }
        }
    }

    pub fn create(&mut self) {
        let (selection, cluster) = (self.selection(), self.workspace.cluster());
        let named = |group: &Name| Some(group.clone()).filter(|group| &**group != DEFAULT);
        let consumer = if let Some(Row::Consumer(id, _)) = selection { Some(&cluster.consumers[id]) } else { None };
        let form = match self.tab {
            Tab::Nodes => {
                let like = if let Some(Row::Node(id)) = selection { Some(&*cluster.nodes[id].name) } else { None };
                Form::new(cluster, "Add node".into(), "node add", None, &["like", "cores", "memory", "zone"])
                    .with("like", like)
            }
            Tab::Host => {
                let host = self
                    .machine
                    .reading
                    .as_ref()
                    .and_then(|reading| reading.as_ref().ok())
                    .map(|(host, _)| &*host.name);
                let name = [host.unwrap_or("host").to_owned()]
                    .into_iter()
                    .chain((2..).map(|n| format!("host{n}")))
                    .find(|name| cluster.nodes.id(name).is_none());
                return self.run_line(
                    &Command::AddNode {
                        name: name.unwrap_or_default().into(),
                        like: Some("host".into()),
                        options: Default::default(),
                    }
                    .to_string(),
                    None,
                );
            }
            Tab::Slots => {
                // Another job like the selected one is the likeliest wish, and needs no consumer typed.
                let like = if let Some(Row::Job(id)) = selection { Some(&cluster.jobs[id].spec) } else { None };
                let first_leaf = cluster.shares().find(|row| row.is_leaf).map(|row| &cluster.consumers[row.id]);
                let (leaf, group) = like
                    .map(|spec| (spec.consumer.as_deref(), &spec.group))
                    .or(first_leaf.map(|leaf| (Some(&*leaf.name), &leaf.spec.group)))
                    .unzip();
                let form = Form::new(
                    cluster,
                    "Submit job".into(),
                    "submit",
                    None,
                    &["shape", "count", "consumer", "cores", "memory", "duration", "queue"],
                );
                form.with("consumer", leaf.flatten()).with("group", group.and_then(named).as_deref())
            }
            Tab::Shares => {
                let group = consumer.and_then(|consumer| named(&consumer.spec.group));
                Form::new(cluster, "Add consumer".into(), "consumer add", None, &["ratio", "own", "demand"])
                    .with("group", group.as_deref())
            }
            _ => Form::new(
                cluster,
                "Create domain".into(),
                "create",
                None,
                &["profile", "replicas", "index", "threads", "cache", "memory"],
            ),
        };
        self.editor = Some(Editor::Form(form));
    }

    pub fn explain(&mut self) {
        let (Some(row), cluster) = (self.selection(), self.workspace.cluster().clone()) else { return };
        let why = |kind, name: &Name, group| {
            (format!("why {name}"), Question::Why { kind: Some(kind), name: Some(name.clone()), group })
        };
        let (title, question) = match row {
            Row::Node(id) => why(Kind::Node, &cluster.nodes[id].name, None),
            Row::Domain(id) => why(Kind::Domain, &cluster.domains[id].name, None),
            Row::Job(id) | Row::Task(id, _) => why(Kind::Job, &cluster.jobs[id].name, None),
            Row::Bill(bill) => match bill.job {
                Some(id) => why(Kind::Job, &cluster.jobs[id].name, None),
                None => ("show bills".into(), Question::Show(Listing::Bills)),
            },
            Row::Capability(_, at) => {
                let Some(row) = self.outlook.capabilities.get(at) else { return };
                let (leaf, query) = (&self.outlook.cluster.consumers[row.leaf], row.query(&self.outlook.cluster));
                match query {
                    Some(query) => (format!("fit {} for {}", shape(row), leaf.name), Question::Fit(Box::new(query))),
                    None => why(Kind::Consumer, &leaf.name, Some(leaf.spec.group.clone())),
                }
            }
            Row::Consumer(id, _) => {
                why(Kind::Consumer, &cluster.consumers[id].name, Some(cluster.consumers[id].spec.group.clone()))
            }
            Row::Group(_) | Row::RollUp(_) => return self.act(Action::Fold),
            Row::DeadSlots(group) => {
                let (question, command) =
                    ("Divide only the usable slots?".into(), pool::make_usable(&group).to_string());
                return self.editor = Some(Editor::Confirm { question, command });
            }
            Row::Room(at) => {
                let Some(room) = self.outlook.room.as_ref().and_then(|room| room.get(at)) else { return };
                (
                    format!("fit {}: {}", room.name, plans::unit_size(&self.outlook.cluster, &room.unit)),
                    Question::Fit(Box::new(FitQuery { unit: room.unit.clone(), survive: false, at_least: None })),
                )
            }
            Row::Failure(_) => {
                let Some(failure) = self.outlook.failure(&row) else {
                    return;
                };
                return self.popup = Some(Popup::new(
                    format!("If {} is lost", failure.name),
                    &survival::failure(&self.outlook.cluster, failure),
                ));
            }
            Row::Log(at, _) => {
                let Some(entry) = self.workspace.log.get(at) else { return };
                return match &entry.outcome {
                    Ok(caused) => self.popup = Some(Popup::new(entry.text.clone(), &events::page(caused, usize::MAX))),
                    Err(_) => self.editor = Some(Editor::Refusal(entry.text.clone())),
                };
            }
        };
        self.ask(&title, question);
    }

    /// What was just made is what the next key is for.
    pub fn select_created(&mut self, events: &Events) {
        for event in events.list.iter().take(100) {
            let pane = match event.kind {
                EventKind::DomainCreated => Pane::Domains,
                EventKind::JobSubmitted => Pane::Jobs,
                EventKind::NodeAdded => Pane::Nodes,
                _ => continue,
            };
            self.lists[pane].select_name(event.subject.clone());
        }
    }
}
