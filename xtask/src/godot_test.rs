//! `cargo xtask godot-test`: runs the test kit, and judges what it cannot see from inside.

use std::{io::Write, process::Command};

use anyhow::{Result, bail, ensure};

use crate::{
    godot::{self, Godot},
    workspace,
};

#[derive(Debug, Default, PartialEq)]
struct Tally {
    passed: usize,
    failed: usize,
}

pub fn build_and_run(godot: &Godot, build_flags: &[&str], filter: &str) -> Result<()> {
    workspace::build_libraries(build_flags)?;
    run_built(godot, filter)
}

pub fn run_built(godot: &Godot, filter: &str) -> Result<()> {
    let tally = run(godot, filter, &mut std::io::stdout())?;
    ensure!(tally.failed == 0, "tests failed inside Godot");
    Ok(())
}

/// Shows a line for each test, and Godot's own output only where something failed. A fault of the
/// run as a whole counts as one failure.
fn run(godot: &Godot, filter: &str, out: &mut impl Write) -> Result<Tally> {
    run_project(
        godot.project(&workspace::root().join("itest/godot"))?,
        filter,
        out,
    )
}

fn run_project(mut command: Command, filter: &str, out: &mut impl Write) -> Result<Tally> {
    command.args(godot::HEADLESS).args(["--", filter]);

    let mut tally = Tally::default();
    let mut is_complete = false;
    let mut outside_tests = String::new();
    let mut current_test: Option<String> = None;
    let status = godot::stream(command, |line| {
        let verdict = line
            .strip_prefix("test ")
            .and_then(|it| it.rsplit_once(" ... "));
        match (&mut current_test, verdict) {
            (Some(output), Some((_, verdict @ ("ok" | "FAILED")))) => {
                if verdict == "ok" {
                    tally.passed += 1;
                } else {
                    tally.failed += 1;
                    write!(out, "{output}")?;
                }
                writeln!(out, "{line}")?;
                current_test = None;
            }
            (Some(output), _) => output.extend([line, "\n"]),
            (None, _) if line.starts_with("run ") => current_test = Some(format!("{line}\n")),
            (None, _) if line == tally.to_string() => is_complete = true,
            // Godot puts an idle placeholder there, and would run for ever.
            (None, _) if line.contains("Cannot get class 'GodotTestRunner'") => {
                bail!("{outside_tests}Godot could not load the tests' library")
            }
            (None, _) => outside_tests.extend([line, "\n"]),
        }
        Ok(())
    })?;

    let fault = if !is_complete {
        Some(format!("Godot ended before the tests did, with {status}"))
    } else if godot::has_problem(&outside_tests) {
        Some("Godot reported a problem outside the tests".to_owned())
    } else if status.code() != Some((tally.failed > 0).into()) {
        Some(format!("Godot ended with {status}"))
    } else {
        None
    };
    if let Some(fault) = fault {
        tally.failed += 1;
        writeln!(
            out,
            "{outside_tests}{}FAILED: {fault}",
            current_test.unwrap_or_default()
        )?;
    }
    writeln!(out, "{tally}")?;
    Ok(tally)
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)
    }
}

/// Runs the tests in `itest` that are meant to fail.
#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn fails(test: &str, reason: &str) {
        let mut output = Vec::new();
        let filter = format!("testkit::meant_to_fail::{test}");
        let tally = run(godot::tests::ready(), &filter, &mut output).unwrap();
        let output = String::from_utf8(output).unwrap();
        assert!(tally.failed > 0, "{output}");
        assert!(output.contains(reason), "`{reason}` is not in:\n{output}");
        assert!(output.ends_with(&format!("{tally}\n")));
    }

    #[test]
    fn a_test_fails_on_an_assertion_or_a_panic() {
        fails("assertion", "- panicked: assertion `left == right` failed");
        fails("panic_in_system", "stopped after a panic: on purpose");
        fails("missing_message", "- panicked: expected one message");
    }

    #[test]
    fn a_test_fails_on_a_timeout() {
        fails("endless_wait", "- timed out after 1s");
        fails("blocked_thread", "while blocking the main thread");
    }

    #[test]
    fn a_test_fails_on_an_unexpected_message() {
        fails("engine_error", "- unexpected ERROR: Node not found");
        fails("script_error", "- unexpected SCRIPT ERROR:");
        fails("warning", "- unexpected WARNING: on purpose");
    }

    #[test]
    fn a_run_fails_on_a_leak() {
        fails("leaked_object", "ObjectDB instances leaked");
        fails("leaked_node", "- leaked 1 node(s)");
    }

    #[test]
    fn a_run_fails_if_godot_ends_early() {
        fails("crash", "Godot ended before the tests did");
        fails("quit", "Godot ended before the tests did");
    }

    #[test]
    fn a_run_fails_if_its_library_has_no_runner() {
        let project = godot::tests::project_with("only_attachable");
        let runner = workspace::root().join("itest/godot/tests.tscn");
        std::fs::copy(runner, project.path().join("main.tscn")).unwrap();
        let command = godot::tests::ready().project(project.path()).unwrap();
        let error = run_project(command, "", &mut Vec::new()).unwrap_err();
        assert!(
            error
                .to_string()
                .ends_with("could not load the tests' library")
        );
    }

    #[test]
    fn a_run_without_fixed_frames_ends_and_says_why() {
        let project = workspace::root().join("itest/godot");
        let mut command = godot::tests::ready().project(&project).unwrap();
        let output = command.arg("--headless").output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stdout).contains("`--fixed-fps 60`"));
    }

    #[test]
    fn a_run_fails_without_a_test() {
        fails("no_such_test", "no test was executed");
    }
}
