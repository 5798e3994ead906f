//! The words for what `rightsize` does with the containers of Kubernetes workloads.

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::Controller;
use crate::language::text::truncated_list;
use crate::plan::rightsize::containers::{PodObstacle, container_of, resize_of};
use crate::plan::rightsize::{Decision, Sizes};
use crate::report::answers::advice::rightsize::{is_resized, label, names};
use crate::report::page::{Page, Tone};
use crate::report::wording::measured::metric_name;

const MAX_NAMES: usize = 6;

/// Why a request is left alone: the code for JSON, and the message for the user.
pub fn explain(obstacle: &PodObstacle) -> (&'static str, String) {
    let (code, message) = match obstacle {
        PodObstacle::Controller(Controller::Job | Controller::CronJob) => {
            ("batch", "it runs to an end, and the next run may need another size")
        }
        PodObstacle::Controller(Controller::Static) => {
            ("no_template", "a static pod gets its size from a file on its node")
        }
        PodObstacle::Controller(Controller::None) => {
            ("no_template", "a pod with no controller has no template to change")
        }
        PodObstacle::Controller(_) => {
            ("no_template", "an operator makes its pods; set the sizes there")
        }
        PodObstacle::SizedBy(owner) => {
            return (
                "sized_elsewhere",
                format!("its {owner} sets its sizes, and would undo new ones"),
            );
        }
        PodObstacle::UnknownContainers => (
            "unknown_containers",
            "its containers are not known; import the cluster again, or undo any resize of its \
             whole pods",
        ),
        PodObstacle::UpdatesHeldBack => {
            ("updates_held_back", "its controller would not replace all its pods at a new size")
        }
        PodObstacle::RollingOut => ("rolling_out", "some of its pods are of another template"),
        PodObstacle::NotReady => {
            ("not_ready", "none of its pods is ready, so their use may be too low")
        }
        PodObstacle::Forbidden => ("forbidden", "no new pod of it would be created"),
        PodObstacle::InitContainer => {
            ("init_container", "an init container ends too soon to be measured")
        }
        PodObstacle::Injected => ("injected", "a webhook adds it, so it is not in the template"),
        PodObstacle::PodLevel => ("pod_level", "the pod states that size for all its containers"),
        PodObstacle::OnlyWholePods => (
            "only_whole_pods",
            "the history is of whole pods; read Prometheus, or a file with a `container` column",
        ),
        PodObstacle::Guaranteed => (
            "guaranteed",
            "a lower request would lose the QoS class Guaranteed, unless its limit fell too",
        ),
        PodObstacle::LimitRange => ("limit_range", "a limit range allows no better size"),
    };
    (code, message.into())
}

/// Whether the workload has no pod running for a time when it gets a new template.
fn stops_for_update(spec: &JobSpec, pods: u64) -> bool {
    let Some(workload) = spec.workload().filter(|_| !spec.follows_nodes()) else { return false };
    workload.revision.is_some()
        && workload.surge.of(pods) == 0
        && workload.unavailable.of(pods) >= pods
}

/// Says what the new sizes of containers bring with them.
pub fn side_effects(cluster: &Cluster, sizes: &Sizes) -> Page {
    let resized_where = |test: &dyn Fn(&JobSpec, u64) -> bool| {
        let is_chosen = |decision: &Decision| match decision.work {
            WorkId::Job(id) if decision.container.is_some() && is_resized(decision) => {
                test(&cluster.jobs[id].spec, cluster.wanted_pod_count(id))
            }
            WorkId::Job(_) | WorkId::Domain(_) => false,
        };
        truncated_list(names(cluster, sizes, &is_chosen), MAX_NAMES)
    };
    let raises_limit = |decision: &&Decision| {
        let resize = container_of(cluster, decision).and_then(|it| resize_of(it, decision));
        resize.is_some_and(|resize| !resize.limits.is_empty())
    };
    let raised = sizes.decisions.iter().filter(raises_limit);
    let raised: Vec<_> = raised
        .map(|it| format!("the {} of {}", metric_name(it.metric), label(cluster, it)))
        .collect();
    let has_limit_range = |spec: &JobSpec, _| {
        spec.namespace().is_some_and(|it| cluster.catalog.limit_ranges_of(it).next().is_some())
    };

    let mut page = Page::default();
    for (tone, start, names) in [
        (Tone::Plain, "Limits rise to the new request for", truncated_list(raised, MAX_NAMES)),
        (Tone::Muted, "Sizes keep to the limit ranges of", resized_where(&has_limit_range)),
        (
            Tone::Warning,
            "The rollout leaves no pod running for a time in",
            resized_where(&stops_for_update),
        ),
        (
            Tone::Warning,
            "New pods lose the emptyDir data of",
            resized_where(&|spec, _| spec.loses_data()),
        ),
    ] {
        if !names.is_empty() {
            page.add_line(tone, format!("{start} {names}."));
        }
    }
    page
}
