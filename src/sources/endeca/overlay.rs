//! Lays a snapshot of Endeca's settings over a cluster file, and keeps that file's comments.

use crate::engine::model::command::EditVerb;
use crate::engine::model::settings::{Settings, SettingsOptions};
use crate::engine::{CancelToken, Cluster, Command};
use crate::file;
use crate::file::disk::shown_path;
use crate::sources::endeca::{CGROUP_NOTE, EndecaError, ImportArgs};
use crate::sources::snapshot::{Object, Snapshot};

/// The settings to change. The snapshot's note and caveats are added to the cluster's own, in place
/// of those from an earlier import.
fn changed_settings(snapshot: &Snapshot, old: &Settings) -> SettingsOptions {
    let mut settings = snapshot.settings.clone();
    if let (Some(Some(note)), Some(old_note)) = (&mut settings.note, &old.note) {
        let own_part =
            old_note.split(CGROUP_NOTE).next().unwrap_or("").trim_end_matches([';', ' ']);
        if !own_part.is_empty() {
            *note = format!("{own_part}; {note}").into();
        }
    }
    if let Some(caveats) = &mut settings.unmodelled {
        let others = old.unmodelled.iter().filter(|caveat| !caveats.contains(caveat));
        *caveats = others.chain(caveats.iter()).copied().collect();
    }
    settings
}

fn commands(snapshot: &Snapshot, cluster: &Cluster) -> Vec<Command> {
    let mut commands = vec![Command::Set(changed_settings(snapshot, &cluster.settings))];
    for (name, object) in snapshot.objects() {
        if let Object::Profile(options) = object {
            let verb =
                if cluster.profiles.id(name).is_some() { EditVerb::Set } else { EditVerb::Add };
            commands.push(Command::Profile {
                verb,
                name: name.clone(),
                options: (**options).clone(),
            });
        }
    }
    commands
}

impl ImportArgs {
    /// Returns the text of the cluster file `base` with the snapshot's settings and profiles.
    /// `origin` names that file in errors, and `name` is its cluster's name unless the file states
    /// one.
    pub fn lay_over(
        &self,
        snapshot: &Snapshot,
        base: &str,
        origin: &str,
        name: &str,
    ) -> Result<String, EndecaError> {
        let cancel = CancelToken::default();
        let cluster = file::load(base, origin, name, &cancel).map_err(EndecaError::InvalidBase)?;
        let changed =
            cluster.apply_all(&commands(snapshot, &cluster), &cancel).map_err(|refusal| {
                let paths: Vec<_> = self.files.iter().map(|path| shown_path(path)).collect();
                EndecaError::Refused { origin: paths.join(" with "), refusal: refusal.into() }
            })?;
        let text = file::merge_profiles(&changed.cluster, base)?;
        // The file's domains follow their profiles only when it is read again.
        file::load(&text, origin, name, &cancel).map_err(EndecaError::InvalidResult)?;
        let new_comments: String = (snapshot.caveats.lines().iter())
            .map(|caveat| format!("# Not modelled from Endeca: {caveat}\n"))
            .filter(|comment| !text.contains(comment))
            .collect();
        Ok(new_comments + &text)
    }
}
