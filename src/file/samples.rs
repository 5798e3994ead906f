//! The sample clusters and manifests, which are compiled into the program.

pub struct Sample {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! samples {
    ($($name:literal),*) => {
        &[$(Sample { name: $name, text: include_str!(concat!("../../sample-clusters/", $name, ".toml")) }),*]
    };
}

pub const DEMO: &str = "demo";
pub const KUBERNETES: &str = "kubernetes";
/// The sample that comes with a history of use.
pub const OVERSIZED: &str = "oversized";
pub const EMPTY: &str = "empty";
pub const SAMPLES: &[Sample] = samples![
    "demo",
    "starter",
    "zones",
    "growing",
    "oversized",
    "services",
    "estate",
    "kubernetes",
    "slurm",
    "endeca",
    "deployr",
    "symphony",
    "panda",
    "orion",
    "empty"
];

/// Manifests to try on the sample `kubernetes`.
pub const MANIFESTS: &[Sample] = &[
    Sample { name: "search.yaml", text: include_str!("../../sample-clusters/search.yaml") },
    Sample { name: "web-v2.yaml", text: include_str!("../../sample-clusters/web-v2.yaml") },
];

impl Sample {
    pub fn named(name: &str) -> Option<&'static Self> {
        SAMPLES.iter().find(|sample| sample.name.eq_ignore_ascii_case(name))
    }

    /// The first line of the sample's opening comment.
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or("").trim_start_matches("# ")
    }
}
