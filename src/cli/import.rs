//! `allot import`.

use std::io::{Write, stderr};
use std::path::{Path, PathBuf};

use super::args::Import;
use super::output::Output;
use super::{Outcome, progress};
use crate::engine::Watch;
use crate::file::disk::{self, cannot, is_same_file, shown_path};
use crate::file::guard::{self, Identity};
use crate::file::{self, TextFile};
use crate::import::slurm::{Kind, Outputs};
use crate::import::{Imported, MOST_BYTES, endeca, inventory, keep_if_edited, kubernetes, slurm};
use crate::language::text::printable_lines;
use crate::workspace::{Origin, sample_or_file};

pub fn tell_caveats(caveats: &[String]) {
    if !caveats.is_empty() {
        let _ = writeln!(stderr(), "Not modelled:\n  {}", printable_lines(&caveats.join("\n  ")));
    }
}

fn text(path: &Path) -> Result<String, String> {
    TextFile::read(path, MOST_BYTES).map(|file| file.text)
}

fn read(kind: &Import, watch: &Watch) -> Result<Imported, String> {
    match kind {
        Import::Kubernetes { files, client } if files.is_empty() => {
            kubernetes::live::import(&kubernetes::live::pinned(&client.client(), watch), watch)
        }
        Import::Kubernetes { files, client } => kubernetes::import(files, client.client().context(), watch),
        Import::Slurm { client, .. } if inputs(kind).is_empty() => slurm::live(&client.client(), watch),
        Import::Slurm { files, nodes, partitions, shares, jobs, .. } => {
            let mut outputs = Outputs::default();
            for (kind, path) in
                [(Kind::Nodes, nodes), (Kind::Partitions, partitions), (Kind::Shares, shares), (Kind::Queue, jobs)]
            {
                path.as_deref()
                    .map(slurm::Output::read)
                    .transpose()?
                    .into_iter()
                    .for_each(|output| outputs.add_as(kind, output));
            }
            outputs.add_paths(files)?;
            slurm::import(&outputs)
        }
        Import::Csv { file, sheet, separator, decimal, unit, cpu_unit, column } => {
            let (origin, name) = Origin::File(file.clone()).names();
            inventory::import(
                &disk::read(file, MOST_BYTES).map_err(|error| cannot("read", file, &error))?,
                &origin,
                if name == "-" { "inventory" } else { &name },
                &inventory::Choices {
                    sheet: sheet.clone(),
                    cpu_unit: *cpu_unit,
                    separator: *separator,
                    decimal: *decimal,
                    unit: unit.clone(),
                    columns: column.clone(),
                },
            )
        }
        Import::Endeca { files, into } => {
            let files =
                files.iter().map(|path| Ok((path.as_path(), text(path)?))).collect::<Result<Vec<_>, String>>()?;
            let into = sample_or_file(into);
            let ((base, _), (origin, name)) = (into.read(watch)?, into.names());
            endeca::import(&files, &base.text, &origin, &name)
        }
    }
}

fn inputs(kind: &Import) -> Vec<PathBuf> {
    match kind {
        Import::Kubernetes { files, .. } => files.clone(),
        Import::Slurm { files, nodes, partitions, shares, jobs, .. } => {
            [nodes, partitions, shares, jobs].into_iter().flatten().chain(files).cloned().collect()
        }
        Import::Csv { file, .. } => vec![file.clone()],
        Import::Endeca { files, .. } => files.clone(),
    }
}

/// An import may replace an earlier one. Endeca's is a version of the cluster that it was laid over, and may replace that.
fn objection(kind: &Import, output: &Path, imported: &Imported) -> Option<String> {
    guard::objection(output, &inputs(kind), |old| match kind {
        Import::Endeca { into, .. } => {
            is_same_file(into, output) || Identity::of(&imported.text, "").is_some_and(|own| old.is_copy_of(&own.name))
        }
        _ => old.is_import,
    })
}

pub fn import(kind: Import, output: Option<&Path>, force: bool) -> Outcome {
    let imported =
        progress::watching_after("importing", matches!(kind, Import::Kubernetes { .. }), |watch| read(&kind, watch))?;
    if let Some(path) = output.filter(|path| *path != Path::new("-")) {
        if let Some(objection) = objection(&kind, path, &imported).filter(|_| !force) {
            return Err(guard::needs_force(&objection).into());
        }
        match &kind {
            // Its text came from that file, so it is written as a save would write it.
            Import::Endeca { into, .. } if is_same_file(into, path) => {
                TextFile::read(into, MOST_BYTES)?.write(path, imported.text)?;
            }
            Import::Endeca { .. } => file::replace(path, imported.text.as_bytes())?,
            _ => {
                if let Some(copy) = keep_if_edited(path)? {
                    let (path, copy) = (shown_path(path), shown_path(&copy));
                    let _ = writeln!(
                        stderr(),
                        "{path} may hold changes made since it was imported, so it is kept as {copy}."
                    );
                }
                file::replace(path, imported.text.as_bytes())?
            }
        }
    } else {
        Output::new().text(&imported.text)?;
    }

    let _ = writeln!(stderr(), "{}", imported.summary);
    tell_caveats(&imported.caveats);
    Ok(true)
}
