//! Each script in `tests/scripts`, whose first line names its sample, and each file in
//! `tests/invalid`.

use std::process::Command;

use crate::{PROGRAM, Ran};

#[test]
fn scripts() {
    insta::glob!("..", "scripts/*.allot", |path| {
        let text = std::fs::read_to_string(path).unwrap();
        let sample = text.lines().next().unwrap().trim_start_matches("# ");
        let ran = Ran::of(
            Command::new(PROGRAM)
                .current_dir(env!("CARGO_MANIFEST_DIR"))
                .args(["run", sample])
                .arg(path),
        );
        insta::assert_snapshot!(format!("{}{}status {}", ran.out, ran.err, ran.status));
    });
}

#[test]
fn invalid_files() {
    insta::glob!("..", "invalid/*.toml", |path| {
        let ran = Ran::of(
            Command::new(PROGRAM)
                .current_dir(path.parent().unwrap())
                .arg("check")
                .arg(path.file_name().unwrap()),
        );
        assert_eq!((ran.status, ran.out.as_str()), (2, ""));
        insta::assert_snapshot!(ran.err);
    });
}
