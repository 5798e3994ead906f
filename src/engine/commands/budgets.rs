//! Adds, changes and removes disruption budgets.

use std::sync::Arc;

use wildmatch::WildMatch;

use crate::engine::change::Change;
use crate::engine::model::budgets::BudgetOptions;
use crate::engine::model::catalog::CatalogEntry;
use crate::engine::model::command::EditVerb;
use crate::engine::model::event::EventKind;
use crate::engine::model::refusal::Kind;
use crate::engine::model::spec::Spec;
use crate::engine::{Name, Refusal};

impl Change<'_> {
    pub fn edit_budgets(
        &mut self,
        verb: EditVerb,
        pattern: &Name,
        options: &BudgetOptions,
    ) -> Result<(), Refusal> {
        let event = match verb {
            EditVerb::Add => EventKind::ObjectAdded,
            EditVerb::Set => EventKind::ObjectChanged,
            EditVerb::Remove => EventKind::ObjectRemoved,
        };
        for name in self.budgets_to_edit(verb, pattern)? {
            let catalog = Arc::make_mut(&mut self.cluster.catalog);
            let mut old = catalog.remove_budget(&name).unwrap_or_default();
            // A budget has only one of these two keys, so stating either clears the other.
            if options.min_available.or(options.max_unavailable).flatten().is_some() {
                old.min_available = None;
                old.max_unavailable = None;
            }
            if verb != EditVerb::Remove {
                catalog.insert(name.clone(), CatalogEntry::Budget(old.with(options)));
            }
            self.record_event(event, &name, None);
        }
        Ok(())
    }

    /// The name of the budget to add, or the names of the existing budgets that a name or a glob
    /// picks out.
    fn budgets_to_edit(&self, verb: EditVerb, pattern: &Name) -> Result<Vec<Name>, Refusal> {
        let budgets = &self.cluster.catalog.budgets;
        let exists = budgets.contains_key(pattern);
        if verb == EditVerb::Add && exists {
            return Err(Refusal::Exists { kind: Kind::Budget, name: pattern.clone() });
        }
        if verb == EditVerb::Add || exists {
            return Ok(vec![pattern.clone()]);
        }
        let glob = WildMatch::new(pattern);
        let names: Vec<_> = budgets.keys().filter(|name| glob.matches(name)).cloned().collect();
        if names.is_empty() {
            return Err(Refusal::not_found(Kind::Budget, pattern));
        }
        Ok(names)
    }
}
