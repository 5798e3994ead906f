//! Any answer as a page for people.

use crate::engine::diagnosis::Need;
use crate::engine::place::WorkId;
use crate::engine::{Cluster, Refusal};
use crate::file::disk::shown_path;
use crate::file::guard::needs_force;
use crate::language::request::Listing;
use crate::language::text::{counted, printable};
use crate::plan::advice::Found;
use crate::plan::fixes::Fix;
use crate::report::notes::Notes;
use crate::report::page::{Page, Table, Tone};
use crate::report::vocabulary::native;
use crate::report::{
    advice, bills, capabilities, changes, compare, data, document, events, figures, findings,
    fixes, groups, listings, plans, pool, quotas, refusal, rules, sifted, survival, tasks,
    templates, unsure, why,
};
use crate::workspace::{Accepted, Answer, LogEntry, Refused, Replayed, Subject};

const MOST_EVENTS: usize = 40;

pub fn headline(refused: &Refused) -> String {
    refusal::headline_for(&refused.at, &refused.refusal, refused.member.as_ref())
}

pub fn refused(refused: &Refused, fixes: &[Fix]) -> Page {
    let mut page = Page::default();
    let doubt = refused.refusal.unsure();
    page.say(
        unsure::tone(&doubt, Tone::Bad),
        format!("{}refused: {}", unsure::probably(&doubt), printable(&refused.text)),
    );
    page.nest(&refusal::page(&refused.at, &refused.refusal, refused.member.as_ref()));
    if !fixes.is_empty() {
        page.say(Tone::Good, "this would work:");
        // As a comment, so that the line can still be pasted whole.
        let line = |fix| format!("  {}  # {}", fixes::commands(fix).join("; "), fixes::cost(fix).1);
        fixes.iter().for_each(|fix| page.say(Tone::Plain, line(fix)));
    }
    page
}

/// What an accepted change did, in at most about `most` lines.
pub fn effects(accepted: &Accepted, most: usize) -> Page {
    let mut page = Page::default();
    page.append(rules::victims(&accepted.victims));
    page.append(rules::surges(&accepted.surges, true));
    if accepted.advice.is_none() {
        page.append(unsure::page(&accepted.unsure));
    }
    listings::worsened(&accepted.before, &accepted.after)
        .into_iter()
        .for_each(|words| page.say(Tone::Warning, words));
    match (&accepted.advice, &accepted.travelled) {
        (Some(advice), _) => {
            page.append(advice::page(advice, most));
            if matches!(advice.found, Found::Even(_)) && !advice.plan.commands.is_empty() {
                page.append(changes::page(&accepted.before, &accepted.after));
            }
        }
        (_, Some(lines)) if !lines.is_empty() => page.say(Tone::Plain, figures::some_of(lines, 3)),
        _ => page.append(events::page(&accepted.events, most, native(&accepted.after, "task"))),
    }
    page.append(super::when::drains(&accepted.after, &accepted.events));
    if let Some(kinds) = &accepted.passed_over {
        if accepted.events.list.is_empty() {
            page.say(Tone::Plain, "It changes nothing that is scheduled.");
        }
        if !kinds.is_empty() {
            page.say(Tone::Muted, format!("passed over: {}", figures::some_of(kinds, 10)));
        }
    }
    page.append(Notes::of_events(&accepted.before, &accepted.after, &accepted.events).page());
    page
}

/// Also gives the refusal that stands in the subject's way, if one does.
pub fn explanation(cluster: &Cluster, subject: &Subject, fixes: &[Fix]) -> (Page, Option<Refusal>) {
    match subject {
        Subject::Domain(id) => why::domain(cluster, *id),
        Subject::Job(id) => why::job(cluster, *id),
        Subject::Pod(name, id, task) => why::pod(cluster, name, *id, *task),
        Subject::Node(id) => (why::node(cluster, *id), None),
        Subject::Consumer(id)
            if cluster.scheduler(&cluster.consumers[*id].spec.group).is_some() =>
        {
            (super::fair_share::why(cluster, *id), None)
        }
        Subject::Consumer(id) => (why::consumer(cluster, *id), None),
        Subject::Refusal(old) => {
            let mut page = refused(old, fixes);
            if let Refusal::NoCapacity(shortage) = &old.refusal
                && let Need::Task(_, spec) = &shortage.need
            {
                page.append(pool::dead_slots(&old.at, &spec.group));
            }
            (page, Some(old.refusal.clone()))
        }
    }
}

fn log(entries: &imbl::Vector<std::sync::Arc<LogEntry>>, cluster: &Cluster) -> Table {
    let mut table = Table::new(&["time", "command", "event"]);
    let time = |at| figures::date_and_time(cluster.settings.clock.at(at));
    for entry in entries {
        let mut command = printable(&entry.text).into_owned();
        match &entry.outcome {
            Ok(events) if events.list.is_empty() => {
                table.row(Tone::Plain, [time(entry.at), command])
            }
            Ok(events) => events
                .list
                .iter()
                .map(|event| (event.at, events::words(event, native(cluster, "task"))))
                .for_each(|(at, (tone, text))| {
                    table.row(tone, [time(at), std::mem::take(&mut command), text])
                }),
            Err(refused) => table.row(
                Tone::Bad,
                [time(entry.at), command, format!("refused: {}", headline(refused))],
            ),
        }
    }
    table
}

/// The notes that go with an answer, beyond those that its page has of itself.
pub fn notes(answer: &Answer) -> Notes {
    let mut notes = Notes::default();
    match answer {
        Answer::Accepted(accepted) => {
            return Notes::of_events(&accepted.before, &accepted.after, &accepted.events);
        }
        Answer::Advice(advice) => return advice::notes(advice),
        Answer::Sifted(all, _) => return self::notes(all),
        Answer::Refused(refused) => return refusal::notes(&refused.at, &refused.refusal),
        Answer::Survive(failures, cluster) => return survival::notes(cluster, failures),
        Answer::Fit(query, _, cluster) => {
            let group =
                query.unit.need(cluster).map(|need| need.group().clone()).unwrap_or_default();
            cluster.nodes_of(&group).for_each(|(_, node)| notes.add_node(node));
            notes.add_cluster(cluster);
        }
        Answer::Grow(purchases, cluster) => {
            purchases.kinds.iter().for_each(|purchase| notes.add_named(cluster, &purchase.like));
            notes.add_cluster(cluster);
        }
        Answer::Listing(Listing::Nodes, cluster) => {
            cluster.nodes.values().for_each(|node| notes.add_node(node))
        }
        Answer::Listing(Listing::Domains, cluster) => {
            cluster.domains.ids().for_each(|id| notes.add_work(cluster, WorkId::Domain(id)))
        }
        Answer::Listing(Listing::Jobs, cluster) => {
            cluster.jobs.ids().for_each(|id| notes.add_work(cluster, WorkId::Job(id)))
        }
        Answer::Listing(Listing::Shares | Listing::History, cluster)
        | Answer::Findings(_, cluster)
        | Answer::Capabilities(_, cluster) => notes.add_cluster(cluster),
        _ => {}
    }
    notes
}

/// Does what the workspace leaves until an answer is worded, and may yet fail.
pub fn complete(answer: &Answer) -> Result<(), String> {
    match answer {
        Answer::Report(dossier) => document::write(dossier),
        Answer::Sifted(all, sieve) => sifted::pick(all, sieve).map(drop),
        _ => Ok(()),
    }
}

/// `text` is the request as typed; `fixes` are those of the answer's refusal.
pub fn page(text: &str, answer: &Answer, fixes: &[Fix]) -> Page {
    let mut page = Page::default();
    let mut listed = |table: Table, none: &str| {
        if table.rows.is_empty() { page.say(Tone::Muted, none) } else { page.table(table) }
    };
    match answer {
        Answer::Refused(old) => return refused(old, fixes),
        Answer::Sifted(all, sieve) => {
            return sifted::pick(all, sieve)
                .map(|picked| picked.page(all, self::page(text, all, fixes)))
                .unwrap_or_default();
        }
        Answer::Why(subject, cluster) => return explanation(cluster, subject, fixes).0,
        Answer::Survive(failures, cluster) => return survival::page(cluster, failures),
        Answer::Accepted(accepted) => {
            let verdict = match (accepted.dry_run, accepted.unsure.is_empty()) {
                (true, true) => "would be accepted",
                (true, false) => "would probably be accepted",
                (false, true) => "ok",
                (false, false) => "probably ok",
            };
            page.say(
                unsure::tone(&accepted.unsure, Tone::Good),
                format!("{verdict}: {}", printable(text)),
            );
            page.nest(&effects(accepted, MOST_EVENTS));
            return page;
        }
        Answer::Listing(Listing::Nodes, cluster) => {
            listed(listings::nodes(cluster), "There are no nodes.")
        }
        Answer::Listing(Listing::Domains, cluster) => {
            listed(listings::domains(cluster), "There are no domains.")
        }
        Answer::Listing(Listing::Jobs, cluster) => {
            listed(listings::jobs(cluster), "There are no jobs.")
        }
        Answer::Listing(Listing::Shares, cluster) if cluster.has_slurm() => {
            listed(super::fair_share::table(cluster), "No accounts were read.")
        }
        Answer::Listing(Listing::Partitions, cluster) => {
            listed(super::partitions::table(cluster), "There are no partitions.")
        }
        Answer::Sbatch(ruling, cluster) => page = crate::report::sbatch::page(cluster, ruling),
        Answer::Listing(Listing::Shares, cluster) => {
            listed(listings::shares(cluster), "There are no consumers.")
        }
        Answer::Listing(Listing::Quotas, cluster) => {
            listed(quotas::table(cluster), "There are no quotas.")
        }
        Answer::Listing(Listing::Budgets, cluster) => {
            listed(super::budgets::table(cluster), "There are no disruption budgets.")
        }
        Answer::Listing(Listing::Profiles, cluster) => page.table(templates::profiles(cluster)),
        Answer::Listing(Listing::Shapes, cluster) => page.table(templates::shapes(cluster)),
        Answer::Listing(Listing::Machines, cluster) => {
            listed(templates::machines(cluster), "There are no machines.")
        }
        Answer::Listing(Listing::Groups, cluster) => {
            listed(groups::table(cluster), "There are no nodes, so there are no groups.")
        }
        Answer::Listing(Listing::Tasks, cluster) => page = tasks::page(cluster),
        Answer::Listing(Listing::Bills, cluster) => page = bills::page(cluster),
        Answer::Capabilities(all, cluster) => page = capabilities::page(cluster, all),
        Answer::Listing(Listing::History, cluster) => {
            listed(data::history_table(cluster), "There are no consumers, so there is no history.")
        }
        Answer::Events(entries, cluster) => {
            listed(log(entries, cluster), "Nothing has happened yet.")
        }
        Answer::Findings(all, cluster) => {
            listed(findings::table(cluster, all), "Nothing was found.");
            page.append(unsure::page(&answer.unsure()));
        }
        Answer::Size(spec, cluster) => listed(plans::grants(cluster, spec), "There are no nodes."),
        Answer::Grow(purchases, _) => {
            page = crate::report::purchases::page(purchases);
            page.append(unsure::page(&answer.unsure()));
        }
        Answer::Advice(advice) => page = advice::page(advice, MOST_EVENTS),
        Answer::When(when, cluster) => page = crate::report::when::page(cluster, when),
        Answer::Replay(replay) => page = crate::report::replay::page(replay),
        Answer::Reliefs(all) => page.table(super::replay::reliefs(all)),
        Answer::Listing(Listing::Reservations, cluster) => {
            listed(super::reservations::table(cluster), "There are no reservations.")
        }
        Answer::Compare(all) => page = compare::page(all),
        Answer::Switched(switched) => page = compare::switched(switched),
        Answer::Fit(query, fit, cluster) => page = plans::fit(cluster, query, fit),
        Answer::Diff(before, after) => page = changes::page(before, after),
        Answer::Report(dossier) => {
            page.say(Tone::Good, format!("wrote {}", shown_path(&dossier.path)))
        }
        Answer::Wrote(path) => page.say(Tone::Good, format!("wrote {}", shown_path(path))),
        Answer::WouldReplace(objection) => page.say(Tone::Warning, needs_force(objection)),
        Answer::Discarded(count) => {
            page.say(Tone::Good, format!("forgot {} of unsaved changes", counted(*count, "set")))
        }
        Answer::Replayed(Replayed { made, refused, overwritten, not_dropped, merged, kept }) => {
            page.say(
                Tone::Good,
                format!("{}: {} made again", printable(text), counted(*made, "change")),
            );
            for old in refused {
                page.say(Tone::Bad, format!("now refused: {}", printable(&old.text)));
                page.say(Tone::Plain, format!("  {}", headline(old)));
            }
            overwritten.iter().for_each(|edit| {
                page.say(Tone::Warning, format!("replaces a newer change to {edit}"))
            });
            for name in not_dropped {
                page.say(
                    Tone::Warning,
                    format!(
                        "Scenario {name} is not dropped, since the file has newer changes to it."
                    ),
                );
            }
            for name in merged {
                page.say(
                    Tone::Warning,
                    format!(
                        "The file has a scenario {name} too. It now holds your changes as well."
                    ),
                );
            }
            kept.iter().for_each(|path| {
                page.say(Tone::Plain, format!("The journal is kept as {}", shown_path(path)))
            });
        }
    }
    let notes = notes(answer);
    page.append(if matches!(answer, Answer::Listing(..)) {
        notes.page_with_caveats()
    } else {
        notes.page()
    });
    page
}
