//! The answer of `allot check`: whether all work is placed, no node is overcommitted and no quota
//! is exceeded.

use serde_json::{Value, json};

use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::spec::Keyword;
use crate::engine::{Cluster, Name};
use crate::language::caveats;
use crate::language::text::{counted, thousands};
use crate::plan::findings::{Finding, check_findings};
use crate::report::columns::{Columns, Rows};
use crate::report::page::{Page, Tone, left};
use crate::report::wording::{attention, findings, states, unsure, vms};

/// The page lists at most this many problems.
const MAX_ROWS: usize = 100;

pub struct CheckResult<'a> {
    cluster: &'a Cluster,
    problems: Vec<Problem>,
    /// The things outside the model that a result of "no problems" depends on.
    caveats: Unsure,
}

/// One reason why the check fails.
struct Problem {
    /// The kind of thing that has the problem, such as `node`.
    kind: &'static str,
    name: Name,
    code: &'static str,
    message: String,
}

impl Problem {
    /// `finding` must be one of those that [`check_findings`] returns.
    fn of(cluster: &Cluster, finding: &Finding) -> Self {
        let name = finding.name(cluster).clone();
        let problem = |kind, code, message| Self { kind, name, code, message };
        if let Some(id) = finding.job() {
            let job = &cluster.jobs[id];
            let tasks = counted(job.waiting(), "task");
            problem(
                "job",
                "waiting",
                format!("{tasks} waiting: {}", states::wait_reason(cluster, job)),
            )
        } else if let Finding::NotServing(WorkId::Domain(id))
        | Finding::ShortOfReplicas(WorkId::Domain(id)) = *finding
        {
            let domain = &cluster.domains[id];
            let health = domain.health().map_or("", Keyword::word);
            let replicas = counted(domain.spec.replicas, cluster.terms().replica);
            problem(
                "domain",
                health,
                format!("{health}: no room for {} of {replicas}", domain.missing()),
            )
        } else if let Finding::QuotaExceeded(_) = finding {
            problem(
                "quota",
                "over_quota",
                format!("exceeded: {}", findings::reason(cluster, finding)),
            )
        } else {
            let code = finding.kind().word();
            problem("node", code, format!("{code}: {}", findings::reason(cluster, finding)))
        }
    }
}

impl<'a> CheckResult<'a> {
    /// A strict check also fails if work is held, or if the result would be unsure.
    pub fn of(cluster: &'a Cluster, is_strict: bool) -> Self {
        let caveats: Unsure =
            [&*cluster.load_time_caveats, &Unsure::of_unknown_load(cluster)].into_iter().collect();
        let findings = check_findings(cluster, is_strict);
        let mut problems: Vec<_> =
            findings.iter().map(|finding| Problem::of(cluster, finding)).collect();
        if is_strict {
            for (name, caveat) in caveats.iter() {
                let message = format!("unsure: {}", caveats::words(caveat));
                problems.push(Problem {
                    kind: "caveat",
                    name: name.clone(),
                    code: "unsure",
                    message,
                });
            }
        }
        Self { cluster, problems, caveats }
    }

    pub fn has_passed(&self) -> bool {
        self.problems.is_empty()
    }

    fn rows(&self) -> Rows<'_> {
        let mut columns = Columns::<&Problem>::new();
        columns.add("name", |problem| json!(problem.name)).shown_at(2, left(""));
        columns
            .add("kind", |problem| json!(problem.kind))
            .shown_at(1, left(""))
            .with_text(|problem| self.cluster.terms().reword(problem.kind).into());
        columns.add("problem", |problem| json!(problem.code));
        columns.add("message", |problem| json!(problem.message)).shown_at(3, left(""));
        columns.rows(&self.problems)
    }

    pub fn json(&self) -> Value {
        let problems: Value = self.rows().objects().collect();
        let name = &self.cluster.settings.name;
        let mut json = json!({"ok": self.has_passed(), "name": name, "problems": problems});
        if !self.caveats.is_empty() {
            json["unsure"] = unsure::json(&self.caveats);
        }
        json
    }

    pub fn page(&self) -> Page {
        if self.has_passed() { self.passed_page() } else { self.failed_page() }
    }

    fn passed_page(&self) -> Page {
        let cluster = self.cluster;
        let terms = cluster.terms();
        let verdict = format!(
            "{} is valid, with {}, {}, {}: {}no {} is missing, no job stuck, no {} \
             overcommitted.",
            cluster.settings.name,
            counted(cluster.nodes.len() as u64, terms.node),
            counted(vms::count(cluster), terms.domain),
            counted(cluster.jobs.len() as u64, "job"),
            unsure::probably(&self.caveats),
            terms.replica,
            terms.node
        );
        let mut page = Page::of_line(unsure::tone(&self.caveats, Tone::Good), verdict);
        page.append(unsure::page(&self.caveats));
        if let Some((tone, text)) = attention::needs_attention(cluster) {
            page.add_line(tone, text);
        }
        page
    }

    fn failed_page(&self) -> Page {
        let verdict = format!(
            "{} is valid, but has {}; `why NAME` explains each.",
            self.cluster.settings.name,
            counted(self.problems.len() as u64, "problem")
        );
        let mut page = Page::of_line(Tone::Bad, verdict);
        page.table(self.rows().table_of_first(MAX_ROWS).indented());
        if self.problems.len() > MAX_ROWS {
            let more = thousands((self.problems.len() - MAX_ROWS) as u64);
            page.add_line(Tone::Muted, format!("  and {more} more, which --json lists"));
        }
        page
    }
}
