//! A line of text for the user, and its tone.

/// The severity or role of a line. Each front end chooses a colour for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Muted,
    Good,
    Warning,
    Bad,
    /// An answer that depends on something that is not modelled.
    Unsure,
    /// The note on the whole cluster. Many answers carry the note, and a script prints it once.
    ClusterNote,
    Heading,
}

impl Tone {
    /// Whether a line in this tone is kept where a chart leaves room for only a few lines.
    pub fn stands_out(self) -> bool {
        matches!(self, Self::Warning | Self::Bad | Self::Unsure | Self::Heading)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub tone: Tone,
    pub text: String,
}
