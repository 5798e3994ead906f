//! Chooses the tables that an import reads: those that list nodes, and those that list VMs.

use std::path::Path;

use crate::file::disk::shown_path;
use crate::sources::inventory::column::Subject;
use crate::sources::inventory::error::SheetError;
use crate::sources::inventory::header::Header;
use crate::sources::inventory::rvtools_use::is_table_of_use;
use crate::sources::inventory::table::{self, MAX_ROWS, Row, Table};
use crate::sources::inventory::{ImportArgs, InventoryError, rvtools, vm_titles};

/// If several sheets of a file could list the same things, one with such a name is chosen.
const NAMES_FOR_NODES: &str = "nodes hosts vhost servers inventory hypervisors";
const NAMES_FOR_VMS: &str = "vms vm vinfo virtualmachines guests services";

/// A table with its header.
pub struct Sheet {
    pub header: Header,
    pub table: Table,
    /// The position of the table's file among the arguments.
    pub file_index: usize,
}

/// How unlikely a sheet is to be the one to read. The fields are compared in order, and the lowest
/// wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Unlikeliness {
    missing_keys: usize,
    is_hidden: bool,
    has_unlikely_name: bool,
}

impl Sheet {
    pub fn rows_under_header(&self) -> impl Iterator<Item = &Row> {
        self.table.rows.iter().filter(|row| row.line > self.header.last_line)
    }

    pub fn rows_but_header(&self) -> impl Iterator<Item = &Row> {
        let Header { line, last_line, .. } = self.header;
        self.table.rows.iter().filter(move |row| row.line != line && row.line != last_line)
    }

    /// Whether the sheet, or its file if it has no name, is called after its subject.
    fn is_called(&self, subject: Subject) -> bool {
        let stem = Path::new(&self.table.file).file_stem().unwrap_or_default().to_string_lossy();
        let name = self.table.name.as_deref().unwrap_or(&stem).replace(' ', "");
        let names = if subject == Subject::Nodes { NAMES_FOR_NODES } else { NAMES_FOR_VMS };
        names.split(' ').any(|likely| likely.eq_ignore_ascii_case(&name))
    }

    fn unlikeliness(&self) -> Unlikeliness {
        Unlikeliness {
            missing_keys: self.header.missing_keys().len(),
            is_hidden: self.table.is_hidden,
            has_unlikely_name: !self.is_called(self.header.subject),
        }
    }

    fn lists(&self, subject: Subject) -> bool {
        self.header.subject == subject && self.header.missing_keys().is_empty()
    }

    /// The header as one of VMs, if the sheet seems to list nodes but may well list VMs.
    fn as_likely_vms(&self, args: &ImportArgs) -> Option<Header> {
        if self.header.subject == Subject::Vms || self.is_called(Subject::Nodes) {
            return None;
        }
        let header = Header::find_of(Subject::Vms, &self.table.rows, args)?;
        let is_likely = self.is_called(Subject::Vms)
            || (header.missing_keys().is_empty() && vm_titles::is_likely_of_vms(&header));
        is_likely.then_some(header)
    }

    fn check(&self) -> Result<(), InventoryError> {
        let is_too_long = self.table.rows.len() > MAX_ROWS;
        let result = if is_too_long { Err(SheetError::TooManyRows) } else { self.header.check() };
        result.map_err(|cause| InventoryError::InvalidSheet { origin: self.table.origin(), cause })
    }
}

/// Settles the subject of each sheet whose own columns leave a doubt, by the other sheets.
fn settle_subjects(sheets: &mut [Sheet], args: &ImportArgs) {
    let as_vms: Vec<_> = sheets.iter().map(|sheet| sheet.as_likely_vms(args)).collect();
    let has_plain_nodes = sheets
        .iter()
        .zip(&as_vms)
        .any(|(sheet, as_vms)| sheet.lists(Subject::Nodes) && as_vms.is_none());
    if has_plain_nodes {
        for (sheet, as_vms) in sheets.iter_mut().zip(as_vms) {
            if let Some(header) = as_vms {
                sheet.header = header;
            }
        }
    }
    // Nodes may themselves be VMs. The user says so by choosing the column of their names.
    let has_nodes = sheets.iter().any(|sheet| sheet.lists(Subject::Nodes));
    if !has_nodes && args.columns.iter().any(|chosen| chosen.key == "name") {
        for sheet in sheets {
            if let Some(header) = Header::find_of(Subject::Nodes, &sheet.table.rows, args) {
                sheet.header = header;
            }
        }
    }
}

/// The sheets that are read.
#[derive(Default)]
pub struct Chosen {
    pub of_nodes: Vec<Sheet>,
    pub of_vms: Vec<Sheet>,
    /// The tables of an RVTools export that have the present use of its VMs, or its time.
    pub of_use: Vec<Table>,
    /// The names of the other sheets.
    pub ignored: Vec<String>,
}

impl Chosen {
    /// Takes the best sheet of one file for each subject, or every sheet that `--sheet` names.
    fn take_from_file(
        &mut self,
        sheets: Vec<Sheet>,
        args: &ImportArgs,
    ) -> Result<(), InventoryError> {
        let is_usable = |sheet: &Sheet| sheet.lists(sheet.header.subject);
        // A hidden sheet is most likely out of date, so it counts only if no other will do.
        let ignores_hidden = sheets.iter().any(|sheet| is_usable(sheet) && !sheet.table.is_hidden);
        let is_named = |sheet: &Sheet| sheet.table.name.is_some() && !args.sheets.is_empty();
        let least_of = |subject| {
            let rivals = sheets.iter().filter(|sheet| sheet.header.subject == subject);
            rivals.map(Sheet::unlikeliness).min()
        };
        let (least_of_nodes, least_of_vms) = (least_of(Subject::Nodes), least_of(Subject::Vms));
        let is_wanted = |sheet: &Sheet| {
            let subject = sheet.header.subject;
            let least = if subject == Subject::Nodes { least_of_nodes } else { least_of_vms };
            // A sheet called `VMs` that lacks a column gets an error, and is not passed over.
            let is_best = Some(sheet.unlikeliness()) == least
                && (is_usable(sheet) || (sheet.table.name.is_some() && sheet.is_called(subject)));
            is_named(sheet) || (is_best && !(sheet.table.is_hidden && ignores_hidden))
        };
        let (wanted, others): (Vec<_>, Vec<_>) = sheets.into_iter().partition(is_wanted);

        if wanted.is_empty()
            && let Some(closest) = others.iter().min_by_key(|sheet| sheet.unlikeliness())
            && !(args.files.len() > 1 && rvtools::is_exported_tab(&closest.table.file))
        {
            closest.check()?;
        }
        for Sheet { table, .. } in others {
            self.ignored.push(table.name.unwrap_or(table.file));
        }
        let (of_nodes, of_vms): (Vec<_>, Vec<_>) =
            wanted.into_iter().partition(|sheet| sheet.header.subject == Subject::Nodes);
        for (taken, sheets) in [(&mut self.of_nodes, of_nodes), (&mut self.of_vms, of_vms)] {
            sheets.iter().try_for_each(Sheet::check)?;
            if let [first, _, ..] = &sheets[..]
                && args.sheets.is_empty()
            {
                let names = sheets.iter().filter_map(|sheet| sheet.table.name.clone()).collect();
                let cause = SheetError::AmbiguousSheet { subject: first.header.subject, names };
                return Err(InventoryError::InvalidSheet {
                    origin: first.table.file.clone(),
                    cause,
                });
            }
            taken.extend(sheets);
        }
        Ok(())
    }
}

pub fn choose(args: &ImportArgs) -> Result<Chosen, InventoryError> {
    let mut chosen = Chosen::default();
    let mut sheets = Vec::new();
    let mut names = Vec::new();
    for (file_index, path) in args.files.iter().enumerate() {
        let tables = table::read(path, args)?;
        if args.sheets.is_empty() && tables.iter().all(|table| table.rows.is_empty()) {
            let origin = shown_path(path);
            return Err(InventoryError::InvalidSheet { origin, cause: SheetError::Empty });
        }
        for table in tables {
            names.extend(table.name.clone());
            match &table.name {
                Some(name) if !args.allows_sheet(name) => chosen.ignored.push(name.clone()),
                Some(_) | None => {
                    let header = Header::find(&table.rows, args);
                    sheets.extend(header.map(|header| Sheet { header, table, file_index }));
                }
            }
        }
    }
    let in_first_file = |cause| {
        let origin = args.files.first().map(|path| shown_path(path)).unwrap_or_default();
        InventoryError::InvalidSheet { origin, cause }
    };
    let is_found = |wanted: &str| {
        let mut found = sheets.iter().filter_map(|sheet| sheet.table.name.as_ref());
        found.any(|name| name.eq_ignore_ascii_case(wanted))
    };
    if !names.is_empty()
        && let Some(wanted) = args.sheets.iter().find(|wanted| !is_found(wanted))
    {
        return Err(in_first_file(SheetError::NoSuchSheet {
            wanted: wanted.clone(),
            sheets: names,
        }));
    }

    settle_subjects(&mut sheets, args);
    if sheets.iter().any(|sheet| sheet.header.is_from_rvtools && sheet.lists(Subject::Vms)) {
        let is_of_use = |sheet: &mut Sheet| {
            !sheet.lists(sheet.header.subject) && is_table_of_use(&sheet.table.rows)
        };
        chosen.of_use = sheets.extract_if(.., is_of_use).map(|sheet| sheet.table).collect();
    }
    for file_index in 0..args.files.len() {
        let of_file = sheets.extract_if(.., |sheet| sheet.file_index == file_index);
        chosen.take_from_file(of_file.collect(), args)?;
    }
    match (&chosen.of_nodes[..], &chosen.of_vms[..]) {
        ([], [vms, ..]) => Err(InventoryError::NoHosts {
            origin: vms.table.origin(),
            name_title: vms.header.title_of("name").unwrap_or_else(|| "HEADER".into()),
        }),
        ([], []) => Err(in_first_file(SheetError::Empty)),
        _ => Ok(chosen),
    }
}
