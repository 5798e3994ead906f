//! The names that Kubernetes' controllers give to pods. A history of weeks is mostly of pods that
//! have since been replaced, and only its name says whose such a pod was.

use crate::engine::model::kubernetes::Controller;

/// The characters of random suffixes and of template hashes. They leave out vowels, so that no word
/// is formed by chance.
const ALPHABET: &str = "bcdfghjklmnpqrstvwxz2456789";
const RANDOM_LENGTH: usize = 5;
/// The part before the random suffix is cut to this length.
const MAX_BASE: usize = 58;
const MAX_HASH: usize = 10;

/// As much of a workload's name as the name of one of its pods is sure to keep.
pub fn truncated(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_BASE)]
}

/// The beginnings of a pod's name that could be the [`truncated`] name of its workload, the longest
/// first.
pub fn owner_prefixes(pod: &str) -> impl Iterator<Item = &str> {
    let before_dashes = pod.rmatch_indices('-').map(|(dash, _)| &pod[..dash]);
    [truncated(pod)].into_iter().chain(before_dashes)
}

fn is_random(text: &str) -> bool {
    text.chars().all(|c| ALPHABET.contains(c))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a controller of this kind and name could have made the pod.
pub fn is_pod_of(pod: &str, workload: &str, controller: Controller) -> bool {
    let after_name = |text| str::strip_prefix(text, workload)?.strip_prefix('-');
    match controller {
        Controller::StatefulSet => return after_name(pod).is_some_and(is_number),
        Controller::Static | Controller::None => return false,
        Controller::Other if after_name(pod).is_some_and(is_number) => return true,
        _ => {}
    }
    let Some((base, random)) = pod.split_at_checked(pod.len().saturating_sub(RANDOM_LENGTH)) else {
        return false;
    };
    if !is_random(random) {
        return false;
    }
    if base == truncated(&format!("{workload}-")) {
        let has_middle = matches!(controller, Controller::Deployment | Controller::CronJob);
        return !has_middle || base.len() == MAX_BASE;
    }
    // The middle is a template's hash, the time of a run, or an index. It may be cut short.
    let is_cut = base.len() == MAX_BASE;
    let middle =
        after_name(base).and_then(|rest| rest.strip_suffix('-').or(is_cut.then_some(rest)));
    middle.is_some_and(|middle| match controller {
        Controller::Deployment | Controller::Other => {
            is_random(middle)
                && middle.len() <= MAX_HASH
                && (is_cut || middle.len() > RANDOM_LENGTH)
        }
        Controller::Job | Controller::CronJob => is_number(middle),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use Controller::{CronJob, DaemonSet, Deployment, Job, StatefulSet};

    use super::*;

    #[test]
    fn a_pod_belongs_only_to_a_controller_that_names_pods_that_way() {
        for (pod, workload, controller, is_its_pod) in [
            ("web-7d9f8b6c5d-x2x4z", "web", Deployment, true),
            ("web-api-7d9f8b6c5d-x2x4z", "web", Deployment, false),
            ("web-db-x2x4z", "web", Deployment, false),
            ("web-x2x4z", "web", Deployment, false),
            ("web-x2x4z", "web", DaemonSet, true),
            ("web-admin", "web", DaemonSet, false),
            ("web-7d9f8b6c5d-x2x4z", "web", DaemonSet, false),
            ("db-12", "db", StatefulSet, true),
            ("db-eu-1", "db", StatefulSet, false),
            ("backup-29012345-x2x4z", "backup", CronJob, true),
            ("train-3-x2x4z", "train", Job, true),
        ] {
            assert_eq!(is_pod_of(pod, workload, controller), is_its_pod, "{pod} of {workload}");
        }
    }

    #[test]
    fn a_long_name_is_cut_before_the_random_suffix() {
        for length in 45..=63 {
            let workload = "a".repeat(length);
            let pod = format!("{}x2x4z", truncated(&format!("{workload}-7d9f8b6c5d-")));
            assert!(is_pod_of(&pod, &workload, Deployment), "{pod}");
            assert!(owner_prefixes(&pod).any(|prefix| prefix == truncated(&workload)), "{pod}");
        }
    }
}
