//! Adds, changes and removes disruption budgets.

use std::sync::Arc;

use wildmatch::WildMatch;

use crate::engine::change::Change;
use crate::engine::model::budgets::BudgetOptions;
use crate::engine::model::command::EditVerb;
use crate::engine::model::event::EventKind;
use crate::engine::model::refusal::{Kind, Refusal};
use crate::engine::model::spec::Spec;
use crate::engine::model::units::Name;

impl Change<'_> {
    pub(in crate::engine) fn edit_budgets(
        &mut self,
        verb: EditVerb,
        pattern: &Name,
        options: &BudgetOptions,
    ) -> Result<(), Refusal> {
        let (budgets, glob) = (&self.cluster.catalog.budgets, WildMatch::new(pattern));
        let names: Vec<_> = match (verb, budgets.contains_key(pattern)) {
            (EditVerb::Add, true) => {
                return Err(Refusal::Exists { kind: Kind::Budget, name: pattern.clone() });
            }
            (EditVerb::Add, false) | (_, true) => vec![pattern.clone()],
            (_, false) => budgets.keys().filter(|name| glob.matches(name)).cloned().collect(),
        };
        if names.is_empty() {
            return Err(Refusal::not_found(Kind::Budget, pattern));
        }
        for name in names {
            let budgets = &mut Arc::make_mut(&mut self.cluster.catalog).budgets;
            let mut old = budgets.remove(&name).unwrap_or_default();
            // A budget has one of the two, so stating either takes the other away.
            if options.min_available.or(options.max_unavailable).flatten().is_some() {
                (old.min_available, old.max_unavailable) = (None, None);
            }
            if verb != EditVerb::Remove {
                budgets.insert(name.clone(), old.with(options));
            }
            let event = match verb {
                EditVerb::Add => EventKind::ObjectAdded,
                EditVerb::Set => EventKind::ObjectChanged,
                EditVerb::Remove => EventKind::ObjectRemoved,
            };
            self.record_event(event, &name, None);
        }
        Ok(())
    }
}
