//! Remembers a value that is worked out from the other fields of a struct.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

/// The value is no part of the struct's identity, so any two memos are equal. A copy begins empty,
/// since it may be made in order to be edited.
#[derive(Debug, Default)]
pub struct Memo<T>(OnceLock<T>);

impl<T> Memo<T> {
    pub fn get_or(&self, work_out: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(work_out)
    }
}

impl<T> Clone for Memo<T> {
    fn clone(&self) -> Self {
        Self(OnceLock::new())
    }
}

impl<T> PartialEq for Memo<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Memo<T> {}

impl<T> Hash for Memo<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
