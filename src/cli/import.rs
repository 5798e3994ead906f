//! `allot import`: takes a snapshot of another system, and stores it as a cluster file.

use std::path::Path;

use crate::cli::error::CliError;
use crate::cli::output::{Output, print_to_stderr};
use crate::cli::progress;
use crate::engine::CancelToken;
use crate::file;
use crate::file::disk::{is_same_file, shown_path};
use crate::file::{guard, seal};
use crate::language::text::printable_lines;
use crate::report::import_again;
use crate::report::page::Page;
use crate::sources::{Import, Snapshot, SourceError, endeca};
use crate::workspace::{WorkspaceError, sample_or_file, write_import};

/// Tells the user on standard error what a snapshot leaves out.
pub fn print_caveats(caveats: &[String]) {
    if !caveats.is_empty() {
        print_to_stderr(&format!("Not modelled:\n  {}", printable_lines(&caveats.join("\n  "))));
    }
}

/// Writes an import of Endeca's settings. Without `force`, it replaces only an earlier import that
/// nobody has edited.
fn write(path: &Path, text: &str, force: bool) -> Result<(), WorkspaceError> {
    if let Some(objection) = guard::objection(path, seal::Output::Import) {
        if !force {
            return Err(WorkspaceError::WouldReplace(objection));
        }
        let copy = guard::keep_copy(path)?;
        print_to_stderr(&format!(
            "The {} that was there is kept as {}.",
            shown_path(path),
            shown_path(&copy)
        ));
    }
    Ok(file::replace(path, text.as_bytes())?)
}

/// Stores a snapshot as a cluster file of its own, and says what that did to the file that was
/// there. With no `output`, it is printed.
fn store(snapshot: Snapshot, output: Option<&Path>, force: bool) -> Result<Page, CliError> {
    let text = snapshot.to_toml().map_err(SourceError::from)?;
    // Writing reads the file that is replaced, and a large cluster should not be in memory
    // meanwhile.
    drop(snapshot);
    let Some(path) = output else {
        Output::new().text(&seal::Output::Import.seal(text))?;
        return Ok(Page::default());
    };
    let written = write_import(path, text, force, &CancelToken::default())?;
    Ok(import_again::page(path, &written))
}

/// Merges the settings of Oracle Endeca Server into the base cluster file of `--into`. The output
/// may be that same file.
fn store_over_base(
    args: &endeca::ImportArgs,
    snapshot: &Snapshot,
    output: Option<&Path>,
    force: bool,
) -> Result<(), CliError> {
    let origin = sample_or_file(&args.into);
    let base = origin.read(&CancelToken::default())?;
    let shown = origin.label();
    let name = origin.cluster_name();
    let text = args.lay_over(snapshot, &base.text, &shown, &name).map_err(SourceError::from)?;
    match output {
        Some(path) if is_same_file(&args.into, path) && !origin.is_live() => {
            base.write(path, text).map_err(WorkspaceError::from)?;
        }
        Some(path) => {
            // If the base file is itself an import, its checksum is no longer valid.
            let unsealed = format!("{}\n", seal::unsealed(&text).trim_end());
            write(path, &seal::Output::Import.seal(unsealed), force)?;
        }
        None => Output::new().text(&text)?,
    }
    Ok(())
}

pub fn import(import: &Import, output: Option<&Path>, force: bool) -> Result<(), CliError> {
    let snapshot =
        progress::with_progress_after_prompts("importing", import.may_prompt(), |cancel| {
            import.snapshot(cancel)
        })?;
    let output = output.filter(|path| *path != Path::new("-"));
    let summary = snapshot.summary.clone();
    let remarks = snapshot.remarks();
    let changes = if let Import::Endeca(args) = import {
        store_over_base(args, &snapshot, output, force)?;
        Page::default()
    } else {
        store(snapshot, output, force)?
    };
    print_to_stderr(&summary);
    print_caveats(&remarks);
    if !changes.is_empty() {
        print_to_stderr(&printable_lines(&changes.to_string()));
    }
    Ok(())
}
