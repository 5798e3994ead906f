//! `allot import`.

use std::io::{Write, stderr};
use std::path::Path;

use crate::cli::args::Import;
use crate::cli::output::Output;
use crate::cli::{Outcome, progress};
use crate::engine::CancelToken;
use crate::file;
use crate::file::disk::{cannot, is_same_file, shown_path};
use crate::file::{TextFile, disk, guard, seal};
use crate::language::text::printable_lines;
use crate::sources::slurm::Outputs;
use crate::sources::{Imported, MOST_BYTES, endeca, inventory, kubernetes, slurm};
use crate::workspace::{Origin, sample_or_file};

pub fn tell_caveats(caveats: &[String]) {
    if !caveats.is_empty() {
        let _ = writeln!(stderr(), "Not modelled:\n  {}", printable_lines(&caveats.join("\n  ")));
    }
}

fn text(path: &Path) -> Result<String, String> {
    TextFile::read(path, MOST_BYTES).map(|file| file.text).map_err(String::from)
}

fn read(kind: &Import, cancel: &CancelToken) -> Result<Imported, String> {
    match kind {
        Import::Kubernetes { files, client } if files.is_empty() => {
            kubernetes::live::import(&kubernetes::live::pinned(&client.client(), cancel), cancel)
        }
        Import::Kubernetes { files, client } => {
            kubernetes::import(files, client.client().context(), cancel)
        }
        Import::Slurm { client, files } if files.is_empty() => {
            slurm::live(&client.client(), cancel)
        }
        Import::Slurm { files, .. } => {
            let mut outputs = Outputs::default();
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
            let files = files
                .iter()
                .map(|path| Ok((path.as_path(), text(path)?)))
                .collect::<Result<Vec<_>, String>>()?;
            let into = sample_or_file(into);
            let ((base, _), (origin, name)) = (into.read(cancel)?, into.names());
            endeca::import(&files, &base.text, &origin, &name)
        }
    }
}

/// Endeca's settings are laid over a cluster, so its import may be written back to that cluster's
/// own file.
fn write(kind: &Import, path: &Path, text: String, force: bool) -> Result<(), String> {
    let text = match kind {
        Import::Endeca { into, .. } if is_same_file(into, path) => {
            return TextFile::read(into, MOST_BYTES)?
                .write(path, text)
                .map(drop)
                .map_err(String::from);
        }
        Import::Endeca { .. } => {
            seal::Output::Import.seal(format!("{}\n", seal::unsealed(&text).trim_end()))
        }
        Import::Kubernetes { .. } | Import::Slurm { .. } | Import::Csv { .. } => text,
    };
    if let Some(objection) = guard::objection(path, seal::Output::Import) {
        if !force {
            return Err(guard::needs_force(&objection));
        }
        let copy = guard::keep_copy(path)?;
        let _ = writeln!(
            stderr(),
            "The {} that was there is kept as {}.",
            shown_path(path),
            shown_path(&copy)
        );
    }
    file::replace(path, text.as_bytes()).map_err(String::from)
}

pub fn import(kind: Import, output: Option<&Path>, force: bool) -> Outcome {
    let imported = progress::watching_after(
        "importing",
        matches!(kind, Import::Kubernetes { .. }),
        |cancel| read(&kind, cancel),
    )?;
    if let Some(path) = output.filter(|path| *path != Path::new("-")) {
        write(&kind, path, imported.text, force)?;
    } else {
        Output::new().text(&imported.text)?;
    }

    let _ = writeln!(stderr(), "{}", imported.summary);
    tell_caveats(&imported.caveats);
    Ok(true)
}
