//! Every `console` block of the manual is run, and must print what the page says.
//! `INSTA_UPDATE=always` rewrites them.

use std::path::Path;
use std::process::Command;

use crate::{PROGRAM, Ran};

fn replay(block: &str) -> String {
    let run = |line: &str| {
        let words = shlex::split(line.strip_prefix("$ allot ").unwrap()).unwrap();
        let ran =
            Ran::of(Command::new(PROGRAM).current_dir(env!("CARGO_MANIFEST_DIR")).args(words));
        format!("{line}\n{}{}", ran.out, ran.err)
    };
    block.lines().filter(|line| line.starts_with("$ ")).map(run).collect()
}

fn keep_fresh(page: &Path, fresh: &str) {
    if std::fs::read_to_string(page).unwrap_or_default() != fresh {
        assert!(
            std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always"),
            "{} is stale; run the tests with INSTA_UPDATE=always",
            page.display()
        );
        std::fs::write(page, fresh).unwrap();
    }
}

#[test]
fn the_man_page_is_the_programs_own() {
    keep_fresh(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/allot.1"),
        &Ran::of(Command::new(PROGRAM).arg("man")).ok().out,
    );
}

#[test]
fn every_example_prints_what_its_page_says() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = root
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension() == Some("md".as_ref()));
    let mut examples = 0;
    for page in pages.chain([root.join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        let mut parts = text.split("```console\n");
        let mut fresh = parts.next().unwrap().to_owned();
        for (block, rest) in parts.map(|part| part.split_once("```").unwrap()) {
            fresh += &format!("```console\n{}```{rest}", replay(block));
            examples += 1;
        }
        keep_fresh(&page, &fresh);
    }
    assert!(examples >= 10);
}
