//! The answer of `survive`: the impact of losing each node or zone.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::losses::Losses;
use crate::language::text::{counted, thousands, truncated_list};
use crate::plan::survive::{Failure, unsure_of};
use crate::report::columns::{Columns, Rows};
use crate::report::page::{Page, Tone, left};
use crate::report::view::View;
use crate::report::wording::notes::Notes;
use crate::report::wording::{states, unsure};

/// With more failures than this, the table lists only the harmful or doubtful ones, up to this
/// many.
const MAX_ROWS: usize = 60;

pub struct SurviveView<'a> {
    pub cluster: &'a Cluster,
    pub failures: &'a [Failure],
}

impl<'a> View<'a> for SurviveView<'a> {
    fn page(&self) -> Page {
        page(self.cluster, self.failures)
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(rows(self.cluster, self.failures.iter().collect()))
    }

    fn json(&self) -> Value {
        let (_, message) = headline(self.cluster, self.failures);
        let mut json = json!({"message": message});
        for failure in self.failures {
            if let Some(count) = failure.hurt_before {
                json["hurt_before"][&*failure.name] = json!(count);
            }
        }
        json
    }

    fn unsure(&self) -> Unsure {
        unsure_of(self.failures)
    }

    fn reason(&self) -> Option<&'static str> {
        let survives_all = self.failures.iter().all(|failure| failure.survives);
        if survives_all { None } else { Some("does_not_survive") }
    }

    fn notes(&self) -> Notes {
        notes(self.cluster, self.failures)
    }
}

fn rows<'a>(cluster: &'a Cluster, failures: Vec<&'a Failure>) -> Rows<'a> {
    let names = |ids: &[WorkId]| json!(states::work_names(cluster, ids));
    let mut columns = Columns::<&Failure>::new();
    columns.set_tone(|failure| result(failure).0);
    columns.add("name", |failure| json!(failure.name)).shown_at(1, left("if lost"));
    columns
        .add("survives", |failure| json!(failure.survives))
        .shown_at(2, left("result"))
        .with_text(|failure| result(failure).1.into());
    columns.add_text_at(3, left("what happens"), |failure| effects(cluster, &failure.losses));
    columns.add("degraded", move |failure| names(&failure.losses.degraded));
    columns.add("down", move |failure| names(&failure.losses.down));
    columns.add("waiting", move |failure| names(&failure.losses.waiting));
    columns.add("restarts", move |failure| names(&failure.losses.restarted));
    columns.add("notes", |failure| {
        let notes = Notes::of_failures(cluster, std::slice::from_ref(*failure));
        notes.entries().map(|(name, note)| format!("{name}: {note}")).collect()
    });
    columns.add("unsure", |failure| unsure::json(&failure.unsure));
    columns.rows(failures)
}

/// The result of one failure, in a word or two.
pub fn result(failure: &Failure) -> (Tone, &'static str) {
    let losses = &failure.losses;
    let (if_sure, if_unsure) = if losses.is_harmless() {
        ((Tone::Good, "survives"), "probably survives")
    } else if failure.survives {
        ((Tone::Muted, "excused"), "probably excused")
    } else if !losses.down.is_empty() {
        ((Tone::Bad, "outage"), "probably hurts")
    } else if !losses.degraded.is_empty() {
        ((Tone::Warning, "degraded"), "probably hurts")
    } else {
        ((Tone::Warning, "work waits"), "probably hurts")
    };
    if failure.unsure.is_empty() { if_sure } else { (Tone::Unsure, if_unsure) }
}

/// The work that one failure affects, such as `down: web; only restarts: cache`.
fn effects(cluster: &Cluster, losses: &Losses) -> String {
    let mut parts = Vec::new();
    for (effect, ids) in [
        ("down", &losses.down),
        ("degraded", &losses.degraded),
        (cluster.words().waiting, &losses.waiting),
        ("only restarts", &losses.restarted),
    ] {
        if !ids.is_empty() {
            parts
                .push(format!("{effect}: {}", truncated_list(states::work_names(cluster, ids), 3)));
        }
    }
    parts.join("; ")
}

/// Whether the failure seems to be survived, but the answer depends on something not modelled.
fn is_doubtful(failure: &Failure) -> bool {
    failure.survives && !failure.unsure.is_empty()
}

/// How many of the failures would be harmful, as a sentence or two.
pub fn headline(cluster: &Cluster, failures: &[Failure]) -> (Tone, String) {
    if failures.is_empty() {
        return (
            Tone::Muted,
            cluster.terms().translate("No node is up, so there is none to lose.").into(),
        );
    }
    let all = counted(failures.len() as u64, "failure");
    let harmful = failures.iter().filter(|failure| !failure.survives).count() as u64;
    let doubtful = failures.iter().filter(|failure| is_doubtful(failure)).count() as u64;
    if harmful > 0 {
        let mut text = format!("{} of {all} would hurt.", thousands(harmful));
        if doubtful > 0 {
            text += &format!(" Unsure of {} more.", thousands(doubtful));
        }
        return (Tone::Bad, text);
    }
    let caveats = unsure_of(failures);
    let (tone, exception) = if !cluster.incomplete_domains.is_empty() {
        (Tone::Warning, cluster.terms().reword(", but is already short of replicas"))
    } else if cluster.totals.overcommitted > 0 {
        (Tone::Warning, ", but is already overcommitted")
    } else {
        (unsure::tone(&caveats, Tone::Good), "")
    };
    let mut text = format!("It {}survives each of {all}{exception}.", unsure::probably(&caveats));
    if doubtful > 0 {
        text += &format!(" Unsure of {}.", thousands(doubtful));
    }
    (tone, text)
}

/// Says which of the harmful failures the user's changes are to blame for.
fn blame(failures: &[Failure]) -> Page {
    let (mut caused, mut worsened, mut old) = (Vec::new(), Vec::new(), Vec::new());
    for failure in failures {
        let now = failure.losses.hurt().count();
        match failure.hurt_before {
            Some(0) => caused.push(failure.name.to_string()),
            Some(before) if before < now => {
                worsened.push(format!("{} (from {before} hurt to {now})", failure.name));
            }
            Some(_) => old.push(failure.name.to_string()),
            None => {}
        }
    }
    let mut page = Page::default();
    for (tone, start, names) in [
        (Tone::Warning, "Your changes are the cause. Before them it survived the loss of", caused),
        (Tone::Warning, "Your changes add to the harm of losing", worsened),
        (Tone::Plain, "Your changes are not to blame for the harm of losing", old),
    ] {
        if !names.is_empty() {
            page.add_line(tone, format!("{start} {}.", truncated_list(names, 4)));
        }
    }
    page
}

fn notes(cluster: &Cluster, failures: &[Failure]) -> Notes {
    let mut notes = Notes::of_failures(cluster, failures);
    notes.add_cluster(cluster);
    notes
}

pub fn page(cluster: &Cluster, failures: &[Failure]) -> Page {
    let listed: Vec<_> = if failures.len() <= MAX_ROWS {
        failures.iter().collect()
    } else {
        let harmful = failures.iter().filter(|failure| !failure.survives);
        harmful.chain(failures.iter().filter(|failure| is_doubtful(failure))).collect()
    };
    let left_out = listed.len().saturating_sub(MAX_ROWS);
    let (tone, headline) = headline(cluster, failures);
    let mut page = Page::of_line(tone, headline);
    page.append(blame(failures));
    page.table(rows(cluster, listed).table_of_first(MAX_ROWS));
    page.and_more(left_out);
    page.append(unsure::page(&unsure_of(failures)));
    page.append(notes(cluster, failures).page());
    page
}

/// The full effects of one failure.
pub fn failure(cluster: &Cluster, failure: &Failure) -> Page {
    let losses = &failure.losses;
    let good = unsure::tone(&failure.unsure, Tone::Good);
    let restarts = if failure.unsure.is_empty() {
        "Only restarts elsewhere"
    } else {
        "Probably only restarts elsewhere"
    };
    let mut page = Page::default();
    for (tone, effect, ids) in [
        (Tone::Bad, "Outage, with no replica left", &losses.down),
        (Tone::Warning, "Still serving, with fewer replicas", &losses.degraded),
        (Tone::Warning, cluster.presentation().explanations.more_left_waiting, &losses.waiting),
        (good, restarts, &losses.restarted),
    ] {
        if !ids.is_empty() {
            page.add_line(
                tone,
                format!(
                    "{}: {}.",
                    cluster.terms().translate(effect),
                    truncated_list(states::work_names(cluster, ids), 100)
                ),
            );
        }
    }
    if page.is_empty() {
        let probably = unsure::probably(&failure.unsure);
        page.add_line(good, format!("It {probably}holds nothing that would have to move."));
    }
    page.append(unsure::page(&failure.unsure));
    page.append(notes(cluster, std::slice::from_ref(failure)).page());
    page
}
