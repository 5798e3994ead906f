//! The code is built in layers, and each layer uses only the layers before it.

use std::collections::BTreeSet;
use std::path::Path;

const FOLDERS: &[&str] = &[
    "sort",
    "engine",
    "usage",
    "plan",
    "language",
    "file",
    "sources",
    "native",
    "workspace",
    "report",
    "console",
    "cli",
    "api",
];

const ENGINE_FLOORS: &[&str] = &[
    "model",
    "place",
    "timeline",
    "change",
    "shares",
    "domains",
    "jobs",
    "slurm",
    "kubernetes",
    "queue",
    "commands",
    "invariants",
];

const CONSOLE_FLOORS: &[&str] = &[
    "basics", "widgets", "forms", "model", "list", "panes", "panels", "overlays", "app", "view",
    "runtime",
];

/// A file of the crate, without its comments.
struct Source {
    path: String,
    code: String,
}

/// The files of a module, which is a folder or a single file. `module` is a path below `src`.
fn sources_of(module: &str) -> Vec<Source> {
    fn collect(path: &Path, sources: &mut Vec<Source>) {
        if path.is_dir() {
            for entry in path.read_dir().unwrap() {
                collect(&entry.unwrap().path(), sources);
            }
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(path).unwrap();
            let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            let code = lines.collect::<Vec<_>>().join("\n");
            sources.push(Source { path: path.display().to_string(), code });
        }
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module);
    let mut sources = Vec::new();
    collect(&if folder.is_dir() { folder } else { folder.with_extension("rs") }, &mut sources);
    sources
}

/// The word at the start of the text.
fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

/// The children of the module `parent` that the code names, as in `parent::a` or `parent::{a, b}`.
fn children_named<'a>(code: &'a str, parent: &str) -> BTreeSet<&'a str> {
    let mut children = BTreeSet::new();
    for rest in code.split(&format!("{parent}::")).skip(1) {
        match rest.strip_prefix('{') {
            Some(group) => {
                let items = group.split(';').next().unwrap().split(',');
                children.extend(items.map(|item| first_word(item.trim_start())));
            }
            None => drop(children.insert(first_word(rest))),
        }
    }
    children
}

/// Fails if a floor of the folder imports from a later floor. `folder` is empty for `src` itself,
/// and otherwise ends in a slash.
fn check_imports(folder: &str, floors: &[&str]) {
    let parent = format!("crate/{folder}").trim_end_matches('/').replace('/', "::");
    let mut faults = Vec::new();
    for (position, floor) in floors.iter().enumerate() {
        for source in sources_of(&format!("{folder}{floor}")) {
            let named = children_named(&source.code, &parent);
            for later in floors[position + 1..].iter().filter(|later| named.contains(*later)) {
                faults.push(format!("{} imports from {later}", source.path));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

fn functions_defined(sources: &[Source]) -> BTreeSet<&str> {
    sources.iter().flat_map(|source| source.code.split("fn ").skip(1).map(first_word)).collect()
}

/// The methods that the code calls on a cluster or on a change.
fn methods_called(code: &str) -> BTreeSet<String> {
    let code: String = code.split_whitespace().collect();
    let mut methods = BTreeSet::new();
    for receiver in ["self.", "cluster.", "change.", "before.", "after."] {
        for rest in code.split(receiver).skip(1) {
            let name = first_word(rest);
            if rest[name.len()..].starts_with('(') {
                methods.insert(name.to_owned());
            }
        }
    }
    methods
}

#[test]
fn no_folder_imports_from_a_later_one() {
    check_imports("", FOLDERS);
}

#[test]
fn no_floor_of_the_engine_imports_from_a_later_one() {
    check_imports("engine/", ENGINE_FLOORS);
}

#[test]
fn no_floor_of_the_console_imports_from_a_later_one() {
    check_imports("console/", CONSOLE_FLOORS);
}

/// How a system is shown is in one table, `report/presentation`.
#[test]
fn the_console_never_asks_which_system_it_shows() {
    for source in sources_of("console") {
        for question in ["System::", ".system()", "has_slurm"] {
            assert!(!source.code.contains(question), "{} uses {question}", source.path);
        }
    }
}

/// Every floor adds methods to `Cluster` and `Change`, and a method is called without an import.
#[test]
fn no_floor_of_the_engine_calls_a_method_of_a_later_one() {
    let floors: Vec<_> =
        ENGINE_FLOORS.iter().map(|floor| sources_of(&format!("engine/{floor}"))).collect();
    let mut available = BTreeSet::new();
    let mut faults = Vec::new();
    for (position, floor) in floors.iter().enumerate() {
        available.extend(functions_defined(floor));
        let later: BTreeSet<_> =
            floors[position + 1..].iter().flat_map(|floor| functions_defined(floor)).collect();
        for source in floor {
            for method in methods_called(&source.code) {
                if later.contains(&*method) && !available.contains(&*method) {
                    faults.push(format!("{} calls {method}", source.path));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
