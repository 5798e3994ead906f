//! Each folder of `src/` depends only on those above it.

use std::path::Path;

const LAYERS: [&str; 10] = [
    "engine",
    "plan",
    "language",
    "file",
    "sources",
    "workspace",
    "report",
    "console",
    "cli",
    "api",
];

fn sources(folder: &Path) -> Vec<(String, String)> {
    let read = |path: std::path::PathBuf| {
        if path.is_dir() {
            sources(&path)
        } else {
            vec![(path.display().to_string(), std::fs::read_to_string(&path).unwrap())]
        }
    };
    folder.read_dir().unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

#[test]
fn no_folder_reaches_down() {
    for (at, layer) in LAYERS.iter().enumerate() {
        for (path, text) in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer))
        {
            let grouped: Vec<_> = text
                .split("use crate::{")
                .skip(1)
                .flat_map(|rest| rest.split(';').next().unwrap().split([' ', ',', ':', '}']))
                .collect();
            for later in &LAYERS[at + 1..] {
                assert!(
                    !text.contains(&format!("crate::{later}")) && !grouped.contains(later),
                    "{path} uses {later}"
                );
            }
        }
    }
}
