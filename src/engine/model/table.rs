//! A table of named things in file order. It is persistent: a copy shares its rows with the
//! original, which makes previews and undo cheap.

use std::fmt::Debug;
use std::hash::Hash;
use std::ops::Index;
use std::sync::Arc;

use crate::engine::Name;

/// Identifies a row of a [`Table`]. Ids grow in file order and are never reused, so comparing two
/// ids is the last tie-break of every rule.
pub trait Id: Copy + Ord + Hash + Debug {
    fn from_position(position: usize) -> Self;
    fn position(self) -> usize;
}

/// Defines a type of id for each table, so that one table's id cannot be used in another.
macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl Id for $name {
            fn from_position(position: usize) -> Self {
                Self(u32::try_from(position).unwrap_or(u32::MAX))
            }

            fn position(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids!(NodeId, DomainId, JobId, ConsumerId, ProfileId, ShapeId, QuotaId);

/// Rows of type `T`, which are found by name or by an id of type `I`.
#[derive(Debug)]
pub struct Table<I, T> {
    /// The rows by id. A removed row leaves `None`, so that later ids stay valid.
    rows: imbl::Vector<Option<Arc<T>>>,
    ids: imbl::HashMap<Name, I>,
}

impl<I: Clone, T> Clone for Table<I, T> {
    fn clone(&self) -> Self {
        Self { rows: self.rows.clone(), ids: self.ids.clone() }
    }
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self { rows: imbl::Vector::new(), ids: imbl::HashMap::new() }
    }
}

impl<I: Id, T: Clone> Table<I, T> {
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The id of the row with this name.
    pub fn id(&self, name: &str) -> Option<I> {
        self.ids.get(name).copied()
    }

    /// The row with this name.
    pub fn named(&self, name: &str) -> Option<&T> {
        self.get(self.id(name)?)
    }

    /// The row with this id. It is `None` if the row has been removed.
    pub fn get(&self, id: I) -> Option<&T> {
        self.rows.get(id.position())?.as_deref()
    }

    /// Every row with its id, in file order.
    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.rows
            .iter()
            .enumerate()
            .filter_map(|(position, row)| Some((I::from_position(position), row.as_deref()?)))
    }

    /// The rows that do not share their memory with the row of the same id in `other`. If one table
    /// is an edited copy of the other, these are the rows that were edited or added.
    pub fn rows_not_shared_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (I, &'a T)> {
        let other_rows = other.rows.iter().map(Option::as_ref).chain(std::iter::repeat(None));
        self.rows.iter().zip(other_rows).enumerate().filter_map(|(position, (row, other))| {
            let row = row.as_ref()?;
            let is_shared = other.is_some_and(|other| Arc::ptr_eq(row, other));
            (!is_shared).then_some((I::from_position(position), &**row))
        })
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.rows.iter().filter_map(Option::as_deref)
    }

    pub fn ids(&self) -> impl Iterator<Item = I> {
        self.iter().map(|(id, _)| id)
    }

    /// Adds a row at the end. The name must not be in use.
    pub(in crate::engine) fn push(&mut self, name: Name, row: T) -> I {
        let id = I::from_position(self.rows.len());
        self.rows.push_back(Some(Arc::new(row)));
        self.ids.insert(name, id);
        id
    }

    /// Gives a row to edit. The row is copied first if another table shares it.
    pub(in crate::engine) fn edit(&mut self, id: I) -> &mut T {
        match self.rows.get_mut(id.position()) {
            Some(Some(row)) => Arc::make_mut(row),
            _ => unreachable!("{id:?} outlived its row"),
        }
    }

    pub(in crate::engine) fn remove(&mut self, name: &str) {
        if let Some(id) = self.ids.remove(name) {
            self.rows.set(id.position(), None);
        }
    }
}

/// Indexing does not panic in practice: ids come only from the table itself, and the engine drops
/// every reference to a row before it removes the row.
impl<I: Id, T: Clone> Index<I> for Table<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        self.get(id).unwrap_or_else(|| unreachable!("{id:?} outlived its row"))
    }
}
