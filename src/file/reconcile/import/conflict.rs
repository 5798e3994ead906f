//! The things that a merge of imports had to decide, for the user to be told.

use crate::engine::Name;
use crate::file::reconcile::entries::EntryId;
use crate::language::codec::Raw;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    File,
    Import,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Resolution {
    /// The two sides disagree about a key. `None` is a setting that is not stated.
    Value {
        key: &'static str,
        in_file: Option<Raw>,
        imported: Option<Raw>,
        kept: Side,
    },
    /// The user had added the entry, and now the source lists one of that name.
    NowReal,
    /// The source no longer lists an entry that the user had edited, so it is removed.
    Gone {
        edited_keys: String,
    },
    /// The source no longer lists a consumer, but one of the user's jobs draws on it.
    StillNeeded,
    /// The user had removed an entry that the source still lists.
    CameBack,
    StaysRemoved,
    /// The user had removed or failed a node on which work really runs. It is now cordoned.
    StillInUse,
    /// The user had moved work that really runs elsewhere.
    MovedBack,
    /// The user's own work was on a node that is gone or full, so it was placed again.
    Displaced,
    /// A node holds more than it has room for, which it does not in the import alone.
    Overcommitted,
    /// The source does not list the entry, and no record says whether it once did. It is kept.
    Unlisted,
    /// The same for a node, which is also cordoned.
    UnlistedNode,
    /// The file had bills from simulated time, which ends with the new import.
    BillsDropped,
}

#[derive(Clone, Debug)]
pub struct Conflict {
    pub section: &'static str,
    /// The tables of settings have no name.
    pub name: Option<Name>,
    pub resolution: Resolution,
}

impl Conflict {
    pub(super) fn new(id: &EntryId, resolution: Resolution) -> Self {
        Self { section: id.section, name: id.name.clone(), resolution }
    }

    /// Whether something that the user did is not in the merged file.
    pub fn overrules_user(&self) -> bool {
        match self.resolution {
            Resolution::Value { kept, .. } => kept == Side::Import,
            Resolution::Gone { .. }
            | Resolution::CameBack
            | Resolution::StillInUse
            | Resolution::MovedBack
            | Resolution::Displaced
            | Resolution::UnlistedNode
            | Resolution::BillsDropped => true,
            Resolution::NowReal
            | Resolution::StillNeeded
            | Resolution::StaysRemoved
            | Resolution::Overcommitted
            | Resolution::Unlisted => false,
        }
    }
}
