//! Every `console` block of the manual is run, and must print what the page says. `INSTA_UPDATE=always` rewrites them.

use std::process::Command;

use crate::{PROGRAM, Ran};

fn replay(block: &str) -> String {
    let run = |line: &str| {
        let words = shlex::split(line.strip_prefix("$ allot ").unwrap()).unwrap();
        let ran = Ran::of(Command::new(PROGRAM).current_dir(env!("CARGO_MANIFEST_DIR")).args(words));
        format!("{line}\n{}{}", ran.out, ran.err)
    };
    block.lines().filter(|line| line.starts_with("$ ")).map(run).collect()
}

#[test]
fn every_example_prints_what_its_page_says() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    let mut examples = 0;
    for page in pages.chain([root.join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        let mut parts = text.split("```console\n");
        let mut fresh = parts.next().unwrap().to_owned();
        for (block, rest) in parts.map(|part| part.split_once("```").unwrap()) {
            fresh += &format!("```console\n{}```{rest}", replay(block));
            examples += 1;
        }
        if fresh != text {
            assert!(
                std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always"),
                "{} is stale; run the tests with INSTA_UPDATE=always",
                page.display()
            );
            std::fs::write(&page, fresh).unwrap();
        }
    }
    assert!(examples >= 10);
}
