//! Tests that need a game, or an editor, of their own.

use std::fs;

use crate::{
    godot::{
        self, play,
        tests::{project_with, ready},
    },
    workspace,
};

#[test]
fn each_feature_runs_with_only_the_core() {
    for feature in ["attachable", "event_bridge", "property_sync"] {
        let project = project_with(&format!("only_{feature}"));
        let output = play(ready().project(project.path()).unwrap()).unwrap();
        assert!(
            output.contains(&format!("{feature} delivered 42")),
            "{output}"
        );
    }
}

/// Not in `itest`, because gdext warns of such a class in every run of its library.
#[test]
fn a_property_name_that_the_base_class_has_is_refused() {
    let project = project_with("name_clash");
    let output = play(ready().project(project.path()).unwrap())
        .unwrap_err()
        .to_string();
    let refusal = "ERROR: Giant cannot export `scale`, because its base class Node2D has";
    assert_eq!(output.matches(refusal).count(), 1, "{output}");
    assert!(
        output.contains("2 giants, of which 0 have a size"),
        "{output}"
    );
}

#[test]
fn the_editor_starts_no_app_consumes_no_carrier_and_saves_what_was_authored() {
    let project = project_with("itest");
    for file in ["main.tscn", "designer.gd"] {
        let source = workspace::root().join("itest/editor").join(file);
        fs::copy(source, project.path().join(file)).unwrap();
    }
    let mut editor = ready().project(project.path()).unwrap();
    // Keeps the editor's settings out of the user's home.
    editor.env("XDG_CONFIG_HOME", project.path().join(".config"));
    editor.args(["--editor", "res://main.tscn"]);
    let output = play(editor).unwrap();
    for line in [
        "defaults: 120.0 Grik 30",
        "reverts to: 120.0",
        "reloaded: 250.0 Zog 7 1 5, with a plate of 3",
    ] {
        assert!(output.contains(line), "`{line}` is not in:\n{output}");
    }
}

#[test]
fn the_example_feature_crate_passes_its_tests() {
    let project = project_with("opacity_tests");
    let runner = workspace::root().join("itest/godot/tests.tscn");
    fs::copy(runner, project.path().join("main.tscn")).unwrap();
    let tests = ready().project(project.path()).unwrap();
    let output = godot::play_excusing(tests, &["keeps its opacity"]).unwrap();
    assert!(output.contains("2 passed, 0 failed"), "{output}");
}
