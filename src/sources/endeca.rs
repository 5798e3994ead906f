//! Endeca's `EndecaServer.properties` and `*.profile` files, laid over a cluster file.

use std::collections::BTreeMap;
use std::path::Path;

use crate::engine::caveats::Caveat;
use crate::engine::command::EditVerb;
use crate::engine::domains::DomainOptions;
use crate::engine::settings::SettingsOptions;
use crate::engine::units::MIB;
use crate::engine::{CancelToken, Command, Name, limits};
use crate::file;
use crate::file::disk::shown_path;
use crate::language::codec::{Codec, Cores, Count, Factor, Flag, Positive, Raw, Size};
use crate::language::text::{counted, hint, printable};
use crate::sources::{Caveats, Imported, label};

const KNOWN: [&str; 9] = [
    "endeca-memory-to-index-size-ratio",
    "endeca-threads-allowed-per-core",
    "numFollowers",
    "numComputeThreads",
    "computeCacheSizeMB",
    "allowOversubscribe",
    "readOnly",
    "autoIdle",
    "idleTimeoutMinutes",
];

const CGROUP_NOTE: &str = "Endeca's cgroup settings are not modelled";

/// A Java properties file: each key in lower case, with its line, its spelling and its value.
struct Properties<'a> {
    path: &'a Path,
    values: BTreeMap<String, (usize, String, String)>,
}

impl<'a> Properties<'a> {
    fn parse(path: &'a Path, text: &str) -> Self {
        let (mut values, mut lines) = (BTreeMap::new(), (1..).zip(text.lines().map(str::trim)));
        while let Some((number, line)) = lines.next() {
            if line.is_empty() || line.starts_with(['#', '!', ';', '[']) {
                continue;
            }
            let mut line = line.to_owned();
            while let Some(start) = line.strip_suffix('\\').filter(|start| !start.ends_with('\\')) {
                line = format!("{start}{}", lines.next().map_or("", |(_, more)| more));
            }
            let (key, value) = line
                .split_once(|c: char| c == '=' || c == ':' || c.is_whitespace())
                .unwrap_or((&line, ""));
            let value = value.trim_start().trim_start_matches(['=', ':']);
            // Java would take a comment after a value as part of it, but none of our values can
            // hold one.
            let value = value
                .split('#')
                .next()
                .unwrap_or("")
                .trim()
                .trim_end_matches(';')
                .trim_matches(['"', '\'']);
            values.insert(key.to_lowercase(), (number, key.to_owned(), value.to_owned()));
        }
        Self { path, values }
    }

    fn take<C: Codec>(&mut self, key: &str) -> Result<Option<C::Value>, String> {
        let Some((line, _, value)) =
            self.values.remove(&key.to_lowercase()).filter(|(.., value)| !value.is_empty())
        else {
            return Ok(None);
        };
        C::read(&Raw::Text(value))
            .map(Some)
            .map_err(|error| format!("{}:{line}: {key}: {error}", shown_path(self.path)))
    }

    fn profile(&mut self) -> Result<DomainOptions, String> {
        let (followers, read_only) = (
            self.take::<Count<{ limits::NODES - 1 }>>("numFollowers")?,
            self.take::<Flag>("readOnly")?,
        );
        if let Some((.., size)) = self
            .values
            .get_mut("computecachesizemb")
            .filter(|(.., size)| size.ends_with(|c: char| c.is_ascii_digit()))
        {
            size.push('M');
        }
        let replicas = followers.map(|followers| followers + u64::from(read_only != Some(true)));
        if replicas == Some(0) {
            return Err(format!(
                "{}: a read-only profile has no leader, so it needs numFollowers of 1 or more",
                shown_path(self.path)
            ));
        }
        let stated = DomainOptions {
            replicas,
            read_only,
            threads: self.take::<Cores>("numComputeThreads")?,
            cache: self
                .take::<Size>("computeCacheSizeMB")?
                .map(|bytes| bytes.next_multiple_of(MIB)),
            oversubscribe: self.take::<Flag>("allowOversubscribe")?,
            auto_idle: self.take::<Flag>("autoIdle")?,
            idle_timeout: self
                .take::<Positive<Count>>("idleTimeoutMinutes")?
                .map(|minutes| minutes * 60),
            ..Default::default()
        };
        // Oracle's profiles oversubscribe unless they say not to, where ours do not unless they say
        // so.
        let is_profile = stated != DomainOptions::default();
        Ok(DomainOptions {
            oversubscribe: stated.oversubscribe.or(is_profile.then_some(true)),
            ..stated
        })
    }

    /// Takes out the settings for control groups, as `key=value`.
    fn cgroups(&mut self) -> Vec<String> {
        let taken = self.values.extract_if(.., |key, _| key.contains("cgroup"));
        taken
            .map(|(_, (_, key, value))| printable(&format!("{key}={value}")).into_owned())
            .collect()
    }
}

/// The cluster's note, with what it says of cgroups brought up to date.
fn cgroup_note(old: Option<&Name>, settings: &[String]) -> Name {
    let kept = old
        .map_or("", |old| old.split(CGROUP_NOTE).next().unwrap_or(""))
        .trim_end_matches([';', ' ']);
    let lead = if kept.is_empty() { String::new() } else { format!("{kept}; ") };
    format!(
        "{lead}{CGROUP_NOTE} ({}), so less may fit; state each node's cgroup_limit",
        settings.join(", ")
    )
    .into()
}

/// `into` is the text of a cluster file, `origin` its name in errors, and `name` its cluster's by
/// default.
pub fn import(
    files: &[(&Path, String)],
    into: &str,
    origin: &str,
    name: &str,
) -> Result<Imported, String> {
    let (cancel, mut caveats) = (CancelToken::default(), Caveats::default());
    let mut cluster = file::load(into, origin, name, &cancel).map_err(|error| error.to_string())?;
    for (path, text) in files {
        let mut properties = Properties::parse(path, text);
        let cgroups = properties.cgroups();
        caveats.add(
            cgroups.len() as u64,
            "setting",
            "for cgroups, which limit the memory that domains may use",
        );
        let settings = SettingsOptions {
            note: (!cgroups.is_empty())
                .then(|| Some(cgroup_note(cluster.settings.note.as_ref(), &cgroups))),
            unmodelled: (!cgroups.is_empty()).then(|| {
                let others = cluster
                    .settings
                    .unmodelled
                    .iter()
                    .copied()
                    .filter(|&caveat| caveat != Caveat::Cgroups);
                others.chain([Caveat::Cgroups]).collect()
            }),
            memory_ratio: properties.take::<Factor>(KNOWN[0])?,
            threads_per_core: properties.take::<Factor>(KNOWN[1])?,
            ..Default::default()
        };
        let (options, stated_name) = (
            properties.profile()?,
            properties.values.remove("name").map(|(.., name)| name).filter(|name| !name.is_empty()),
        );
        let is_server_file = properties.values.keys().any(|key| key.starts_with("endeca-"));
        if settings == Default::default() && options == Default::default() && !is_server_file {
            return Err(format!(
                "{} has none of Endeca's settings; give EndecaServer.properties or a .profile file, with key=value lines",
                shown_path(path)
            ));
        }
        let name = label(&stated_name.unwrap_or_else(|| {
            path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
        }));
        let verb = if cluster.profiles.id(&name).is_some() { EditVerb::Set } else { EditVerb::Add };
        let profile =
            (options != Default::default()).then_some(Command::Profile { verb, name, options });
        let commands: Vec<_> = [Command::Set(settings)].into_iter().chain(profile).collect();
        cluster = cluster
            .apply_all(&commands, &cancel)
            .map_err(|refusal| format!("{}: {}", shown_path(path), refusal.code()))?
            .cluster;
        for (_, key, _) in properties.values.values() {
            match hint(key, KNOWN) {
                hint if hint.is_empty() => caveats.add(1, "setting", "other than memory ratio, threads per core, followers, threads, cache, oversubscribing, read-only and idling"),
                hint => caveats.add(1, "setting", format!("{} is not known{hint}", printable(key))),
            }
        }
    }
    let merged = file::merge_profiles(&cluster, into)?;
    file::load(&merged, origin, name, &cancel).map_err(|error| {
        format!("with these settings the cluster file would be invalid:\n{error}")
    })?;
    let notes: String = caveats
        .lines()
        .iter()
        .map(|caveat| format!("# Not modelled from Endeca: {caveat}\n"))
        .filter(|note| !merged.contains(note))
        .collect();
    let summary = format!("Imported {} from Endeca.", counted(files.len() as u64, "file"));
    Ok(Imported { text: notes + &merged, summary, caveats: caveats.lines() })
}
