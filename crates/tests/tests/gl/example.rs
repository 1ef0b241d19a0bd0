//! `examples/c/julia.c`.

use crate::canvas::Canvas;
use crate::objects::has_images;
use sorrel_tests::{scratch_folder, tree};
use std::process::Command;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/c/julia.c");

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{text}");
    text
}

pub fn the_example_draws_and_is_checked_and_profiled(_: Canvas) {
    if !has_images() {
        return;
    }
    let folder = scratch_folder();
    let julia = folder.path().join("julia");
    printed(
        Command::new("cc")
            .args([SOURCE, "-Wall", "-Werror", "-lOpenCL", "-lGL", "-lX11", "-o"])
            .arg(&julia),
    );
    let places = ["sorrel", "bin/sorrel"].map(|it| tree().root.join(it));
    let sorrel = places.iter().find(|path| path.exists()).expect("the tree has the command");
    for (command, words) in [("run", "covers"), ("check", "no "), ("profile", "acquire")] {
        let text = printed(Command::new(sorrel).arg(command).arg(&julia).arg("2"));
        assert!(
            text.contains("the set covers 23% of the window") && text.contains(words),
            "{text}"
        );
    }
}
