//! Runs tests again under the other 3D physics engine, which only a new process can choose.

use crate::support::*;

/// Sets feature tags. `project.godot` has an override for the tag `jolt`.
pub const FEATURES: &str = "GODOT_EDITOR_CUSTOM_FEATURES";

#[godot_test(timeout = 3600)]
async fn the_transform_tests_pass(_test: TestContext) {
    let godot = child_process("transforms::", &[])
        .env(FEATURES, "jolt")
        .spawn();
    let (code, output) = wait_for(godot.unwrap());
    assert_eq!(code, Some(0), "{output}");
}
