//! `sshare -a -l -P`: accounts and users, nested by indentation.

use std::collections::HashMap;

use super::text::{self, Row};
use crate::engine::shares::ConsumerOptions;
use crate::engine::units::Decimal;
use crate::engine::{Name, limits};
use crate::import::{Caveats, Names, joined_note};
use crate::language::quantity;

const COLUMNS: [&str; 6] = ["Account", "User", "RawShares", "RawUsage", "EffectvUsage", "FairShare"];

#[derive(Default)]
pub struct Tree {
    pub consumers: Vec<(Name, ConsumerOptions)>,
    /// The path of each account, and of each user in it.
    paths: HashMap<(String, Option<String>), Name>,
    names: Names,
    pub(super) caveats: Caveats,
}

impl Tree {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut tree, mut open) = (Self::default(), Vec::<(usize, Name)>::new());
        for row in text::table(text, &COLUMNS, 3, "sshare -a -l -P")? {
            let (account, user) = (row.raw("Account").trim(), row.get("User"));
            let depth = row.raw("Account").len() - row.raw("Account").trim_start().len();
            if account == "root" && user.is_none() {
                continue;
            }
            if user.is_none() {
                open.retain(|&(above, _)| above < depth);
            }
            let parent = if user.is_some() {
                tree.paths.get(&(account.into(), None)).cloned()
            } else {
                open.last().map(|(_, path)| path.clone())
            };
            if tree.paths.contains_key(&(account.into(), user.map(str::to_owned))) {
                tree.caveats.add(
                    1,
                    "association",
                    "a user's further associations in one account are merged into the first",
                );
                continue;
            }
            let options = tree.options(&row).map_err(|error| format!("line {}: RawShares: {error}", row.line))?;
            let path = tree.add(parent.as_ref(), account, user, options);
            open.extend(user.is_none().then_some((depth, path)));
        }
        if tree.consumers.is_empty() {
            Err("it lists no accounts; leave --shares out, or use `sshare -a -l -P`".into())
        } else {
            Ok(tree)
        }
    }

    fn options(&mut self, row: &Row<'_>) -> Result<ConsumerOptions, String> {
        let figures = COLUMNS[3..].iter().filter_map(|column| Some(format!("{column} {}", row.get(column)?)));
        let mut notes = vec![
            format!("Slurm's shares set priority, not slots. {}", figures.collect::<Vec<_>>().join(", "))
                .trim_end()
                .to_owned(),
        ];
        let ratio = match row.get("RawShares").filter(|shares| !shares.eq_ignore_ascii_case("parent")) {
            Some(shares) => quantity::decimal(shares)?,
            None => {
                notes.push(self.caveats.note(1, "association", "RawShares of `parent` is taken as 1"));
                Decimal::ONE
            }
        };
        if ratio.0 == 0 {
            notes.push(self.caveats.note(
                1,
                "association",
                "RawShares of 0 gets no slots here, where Slurm would run it last",
            ));
        }
        Ok(ConsumerOptions { ratio: Some(ratio), note: Some(joined_note(&notes)), ..Default::default() })
    }

    fn add(&mut self, parent: Option<&Name>, account: &str, user: Option<&str>, options: ConsumerOptions) -> Name {
        let own = crate::import::label(&user.unwrap_or(account).replace('/', "_"));
        // A tree deeper or longer than a path can be goes on from the top.
        let fits = |parent: &&Name| {
            parent.split('/').count() < limits::TREE_DEPTH && parent.len() + own.len() < limits::NAME_BYTES - 16
        };
        let path = self.names.unique(&parent.filter(fits).map_or(own.to_string(), |parent| format!("{parent}/{own}")));
        self.paths.insert((account.into(), user.map(str::to_owned)), path.clone());
        self.consumers.push((path.clone(), options));
        path
    }

    /// The leaf for a job, added if `sshare` did not list it.
    pub fn leaf(&mut self, account: Option<&str>, user: Option<&str>) -> Name {
        let (account, user) = (account.unwrap_or("no-account"), user.unwrap_or("no-user"));
        if let Some(path) = self.paths.get(&(account.into(), Some(user.into()))) {
            return path.clone();
        }
        let note =
            self.caveats.note(1, "association", "has jobs but is not in sshare's list, so it is given one share");
        let options = ConsumerOptions { note: Some(joined_note(&[note])), ..Default::default() };
        let parent = self
            .paths
            .get(&(account.into(), None))
            .cloned()
            .unwrap_or_else(|| self.add(None, account, None, options.clone()));
        self.add(Some(&parent), account, Some(user), options)
    }
}
