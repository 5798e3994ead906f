//! The errors of reading a Kubernetes cluster or manifest.

use std::io;

use crate::engine::Name;
use crate::file::FileError;
use crate::language::ValueError;
use crate::language::text::{printable, shown};
use crate::sources::input::OverLimit;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::live::LiveError;

/// The command that prints every kind of object that allot reads.
const DUMP_COMMAND: &str = "kubectl get -A -o json nodes,pods,deploy,rs,sts,ds,jobs,cj,rc,hpa,pv,pvc,sc,pdb,pc,quota,limits,ns,csinodes,runtimeclasses";

/// Maps and lists may be nested this deeply. The schemas of large operators reach about half of it.
pub const MAX_DEPTH: usize = 100;

/// `origin` names the file or the program that the objects came from.
#[derive(Debug, thiserror::Error)]
pub enum KubernetesError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error(transparent)]
    Object(#[from] InvalidObject),
    #[error("{origin}: {cause}")]
    In { origin: String, cause: Box<Self> },

    // A dump of a cluster.
    #[error("{folder} has no .json or .yaml file")]
    EmptyFolder { folder: String },
    #[error("{origin}: {cause}; use the output of `{DUMP_COMMAND}`")]
    UnreadableDump { origin: String, cause: SyntaxError },
    #[error(
        "{origin} is only a first page: its list has `continue`. Use the output of `{DUMP_COMMAND}`"
    )]
    OnlyFirstPage { origin: String },
    #[error(
        "{origin} lists no nodes; check the context and your right to list nodes, and use the output of `{DUMP_COMMAND}`"
    )]
    NoNodes { origin: String },
    #[error("node {} is listed twice; import one snapshot of one cluster", shown(.0))]
    RepeatedNode(Name),

    // A running cluster.
    #[error(transparent)]
    Live(#[from] LiveError),

    // A manifest.
    #[error("{origin}: {cause}")]
    UnreadableManifest { origin: String, cause: SyntaxError },
    #[error("{origin}: it has no Kubernetes object")]
    EmptyManifest { origin: String },
    #[error("a {} has no name", .0.name())]
    UnnamedObject(Kind),
}

impl KubernetesError {
    pub(super) fn within(self, origin: &str) -> Self {
        Self::In { origin: origin.to_owned(), cause: self.into() }
    }
}

/// The reason why a text is not a series of Kubernetes objects.
#[derive(Debug, thiserror::Error)]
pub enum SyntaxError {
    #[error("{}", brief(.0))]
    Io(#[from] io::Error),
    #[error("it is empty")]
    Empty,
    #[error("it is cut off at line {line}; save it again, whole")]
    CutOff { line: usize },
    #[error("it is not JSON ({})", brief(.0))]
    NotJson(serde_json::Error),
    #[error("it is not what kubectl prints: {}", brief(.0))]
    NotObjects(serde_json::Error),
    #[error("it is neither JSON nor YAML ({})", brief(.0))]
    NotYaml(String),
    #[error("its maps and lists are nested more than {MAX_DEPTH} deep, which is past the limit")]
    TooDeep,
    #[error("its aliases expand to more than a million values or 64 MiB, which is past the limit")]
    AliasesTooLarge,
    /// The text is YAML only in that any words are, as with kubectl's usual table.
    #[error("it is neither JSON nor YAML; ask kubectl for `-o json`")]
    PlainText,
}

impl From<serde_json::Error> for SyntaxError {
    fn from(error: serde_json::Error) -> Self {
        use serde_json::error::Category;
        // The library tells this error from others only by its text.
        if error.to_string().starts_with("recursion limit exceeded") {
            return Self::TooDeep;
        }
        match error.classify() {
            Category::Io => Self::Io(error.into()),
            Category::Eof => Self::CutOff { line: error.line() },
            Category::Syntax => Self::NotJson(error),
            Category::Data => Self::NotObjects(error),
        }
    }
}

/// A library's message may quote the input, so it is made printable and cut short.
pub fn brief(error: &dyn std::fmt::Display) -> String {
    printable(&error.to_string()).chars().take(300).collect()
}

/// An object that cannot be modelled, and the reason.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{} {}: {cause}", .kind.name(), shown(.name))]
pub struct InvalidObject {
    pub kind: Kind,
    pub name: String,
    pub cause: FieldError,
}

impl PartialEq for InvalidObject {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

/// The reason why the fields of one object cannot be modelled.
#[derive(Clone, Debug, thiserror::Error)]
pub enum FieldError {
    #[error(transparent)]
    Value(#[from] ValueError),
    /// A field has the wrong type. `message` is the JSON parser's.
    #[error("{message}")]
    WrongType { message: String },
    #[error("that is not the name of a Kubernetes node")]
    InvalidNodeName,
    #[error("it needs cpu, memory and pods under status.allocatable")]
    NoAllocatable,
    #[error("{} is not a valid label", shown(.0))]
    InvalidLabel(String),
    #[error("{} is not a resource that Kubernetes knows", shown(.0))]
    UnknownResource(String),
    #[error("its {} is past the limit", shown(.resource))]
    AmountTooLarge { resource: String },
    #[error("its number of pods is past the limit")]
    TooManyPods,
    #[error("it needs a scaleTargetRef, and a maxReplicas that is not below its minReplicas")]
    InvalidAutoscaler,
    #[error("its spread over {} needs a maxSkew of at least 1", shown(.topology_key))]
    ZeroSkew { topology_key: String },
    #[error("its kind is spelt {}, which Kubernetes would refuse", shown(.0))]
    MisspeltKind(String),
    #[error("its pod has no containers")]
    NoContainers,
    #[error(
        "a container has {}, which belongs under `resources.requests` or `resources.limits`",
        shown(.path)
    )]
    MisplacedSize { path: String },
}

impl FieldError {
    /// The parser's line and column count from the start of the object, and not of the file, so
    /// they are left out.
    pub(super) fn wrong_type(error: &serde_json::Error) -> Self {
        let position = format!(" at line {} column {}", error.line(), error.column());
        let text = error.to_string();
        let message = text.trim_end_matches(&position);
        // The parser names the type that it expected as Rust does.
        let plain = match message.rsplit_once(", expected ") {
            Some((found, "u16" | "u32" | "u64" | "i64")) => {
                format!("{found}, expected a whole number")
            }
            Some((found, expected)) if expected.starts_with("struct ") => {
                format!("{found}, expected a map")
            }
            _ => message.to_owned(),
        };
        Self::WrongType { message: brief(&plain) }
    }

    /// Names the object that has the field.
    pub(super) fn of(self, kind: Kind, name: &str) -> InvalidObject {
        InvalidObject { kind, name: name.to_owned(), cause: self }
    }
}
