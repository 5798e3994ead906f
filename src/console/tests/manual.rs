//! Checks that the generated tables in the manual match the program. `INSTA_UPDATE=always`
//! rewrites them.

use crate::console::basics::keymap::{BINDINGS, Binding};
use crate::engine::model::caveats::Caveat;
use crate::engine::model::domain::DomainSpec;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::quota::QuotaSpec;
use crate::engine::model::reservation::ReservationSpec;
use crate::engine::model::settings::Settings;
use crate::engine::model::shares::{ConsumerSpec, GroupSpec};
use crate::engine::model::spec::{Keyword, Spec};
use crate::file::scenarios;
use crate::file::scenarios::ScenarioSpec;
use crate::file::write::value;
use crate::language::caveats::words;
use crate::language::codec::Form;
use crate::language::grammar::{Verb, option_name, verbs};
use crate::language::keys::Keys;
use crate::language::{catalog, keys};
use crate::report::glossary::{ESTATE_GLOSSARY, GLOSSARY};

/// Checks that the generated `part` of `page` is `content`, or with `INSTA_UPDATE` makes it so.
#[track_caller]
fn check(page: &str, part: &str, content: &str) {
    let path = format!("{}/{page}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&path).unwrap();
    let start = format!("<!-- generated: {part} -->\n");
    let (before, rest) = text.split_once(&start).unwrap();
    let (old, after) = rest.split_once("<!-- end -->").unwrap();
    if std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        std::fs::write(path, format!("{before}{start}{content}<!-- end -->{after}")).unwrap();
    } else {
        assert_eq!(old, content, "{page} is stale; run the tests with INSTA_UPDATE=always");
    }
}

fn table(titles: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut markdown = format!("| {} |\n{}|\n", titles.join(" | "), "| --- ".repeat(titles.len()));
    for row in rows {
        let cells: Vec<_> = row.iter().map(|cell| cell.replace('|', "\\|")).collect();
        markdown += &format!("| {} |\n", cells.join(" | "));
    }
    markdown
}

/// Checks one table of keys in `cluster-file.md`. The keys in `without_default` show no default.
fn key_table<S: Spec>(part: &str, keys: Keys<S::Options>, without_default: &[&str]) {
    check("docs/cluster-file.md", part, &keys_as_table::<S>(keys, without_default));
}

fn keys_as_table<S: Spec>(keys: Keys<S::Options>, without_default: &[&str]) -> String {
    let defaults = S::default().options();
    let row = |key: &keys::Key<S::Options>| {
        let default = (key.get)(&defaults)
            .filter(|raw| !raw.is_empty() && !without_default.contains(&key.info.name));
        let words = if let Form::Choice(words) = key.info.form {
            format!(": `{}`", words().join("`, `"))
        } else {
            String::new()
        };
        vec![
            format!("`{}`", key.info.name),
            default.map(|raw| format!("`{}`", value(&raw))).unwrap_or_default(),
            format!("{}{words}", key.info.help),
        ]
    };
    table(&["Key", "Default", "Meaning"], keys.iter().map(row))
}

impl catalog::Visitor for Vec<(&'static str, String)> {
    fn kind<S: Spec>(&mut self, kind: catalog::CatalogKind<S>) {
        self.push((
            kind.word,
            format!("### `[[{}]]`\n\n{}", kind.word, keys_as_table::<S>(kind.keys, &[])),
        ));
    }
}

#[test]
fn the_file_page_lists_every_key() {
    key_table::<Settings>("cluster", keys::CLUSTER, &["name"]);
    key_table::<Settings>("limits", keys::LIMITS, &[]);
    key_table::<NodeSpec>("node", keys::NODE, &["cores", "memory"]);
    // The keys that domains and jobs share come last, and have a table of their own.
    let own =
        |names: Vec<keys::KeyInfo>| names.iter().take_while(|key| key.name != "labels").count();
    let (domain, work) = keys::DOMAIN.split_at(own(keys::infos(keys::DOMAIN)));
    key_table::<DomainSpec>("domain", domain, &[]);
    key_table::<JobSpec>("job", &keys::JOB[..own(keys::infos(keys::JOB))], &[]);
    key_table::<DomainSpec>("work", work, &[]);
    key_table::<QuotaSpec>("quota", keys::QUOTA, &[]);
    key_table::<ReservationSpec>("reservation", catalog::RESERVATION, &["from", "to"]);
    key_table::<ScenarioSpec>("scenario", scenarios::KEYS, &[]);
    let caveat = |&caveat: &Caveat| vec![format!("`{}`", caveat.word()), words(caveat).into()];
    check(
        "docs/cluster-file.md",
        "caveats",
        &table(&["Caveat", "Says"], Caveat::ALL.iter().map(caveat)),
    );
    let imported = &keys::JOB_ENTRY[..keys::JOB_ENTRY.len() - keys::JOB.len()];
    let (workload, slurm) =
        imported.split_at(imported.iter().take_while(|key| key.info.name != "queued").count());
    key_table::<JobEntry>("workload", workload, &[]);
    key_table::<JobEntry>("slurm-job", slurm, &[]);
    let mut sections = Vec::new();
    catalog::visit(&mut sections);
    // Machines and reservations are described in other sections of the page.
    sections.retain(|(word, _)| !["machine", "reservation"].contains(word));
    for (block, is_slurms) in [("catalog", false), ("slurm", true)] {
        let own = sections
            .iter()
            .filter(|(word, _)| ["scheduler", "partition", "qos"].contains(word) == is_slurms);
        check(
            "docs/cluster-file.md",
            block,
            &own.map(|(_, text)| &**text).collect::<Vec<_>>().join("\n"),
        );
    }
    key_table::<GroupSpec>("group", keys::GROUP, &[]);
    key_table::<ConsumerSpec>("consumer", keys::CONSUMER, &[]);
}

#[test]
fn the_commands_page_lists_every_command() {
    let row = |verb: &Verb| {
        let keys = match &verb.key_options()[..] {
            many if many.len() > 6 => vec!["the keys of its kind".to_owned()],
            few => few.iter().map(|key| format!("`{}`", option_name(key.name))).collect(),
        };
        let extras =
            verb.extras.iter().map(|key| format!("`{}`: {}", option_name(key.name), key.help));
        vec![
            format!("`{}`", verb.usage),
            verb.summary.into(),
            keys.into_iter().chain(extras).collect::<Vec<_>>().join("<br>"),
        ]
    };
    check(
        "docs/commands.md",
        "commands",
        &table(&["Command", "Does", "Options"], verbs().map(row)),
    );
}

#[test]
fn the_console_page_lists_every_key() {
    let row = |binding: &Binding| {
        vec![
            format!("`{}`", binding.keys.join("` `")),
            binding.help.into(),
            format!("`{}`", binding.name),
        ]
    };
    check(
        "docs/console.md",
        "keys",
        &table(&["Keys", "Action", "Name in `config.toml`"], BINDINGS.iter().map(row)),
    );
}

#[test]
fn the_glossary_is_the_one_in_help() {
    let rows = GLOSSARY.iter().map(|&(word, meaning)| vec![word.into(), meaning.into()]);
    check("docs/glossary.md", "words", &table(&["Word", "Means"], rows));
    let rows = ESTATE_GLOSSARY.iter().map(|&(word, meaning)| vec![word.into(), meaning.into()]);
    check("docs/glossary.md", "estate", &table(&["Word", "Means"], rows));
}
