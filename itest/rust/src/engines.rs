//! Runs tests again with other physics settings, which only a new process can choose.

use godot::classes::ProjectSettings;

use crate::support::*;

/// Sets feature tags. `project.godot` has overrides for the tags `jolt` and `physics_thread`.
const FEATURES: &str = "GODOT_EDITOR_CUSTOM_FEATURES";

fn run_with(tags: &str, filters: &[&str]) {
    let children = filters.iter().map(|filter| {
        let mut godot = child_process(filter, &[]);
        godot.env(FEATURES, tags).spawn().unwrap()
    });
    for child in Vec::from_iter(children) {
        let (code, output) = wait_for(child);
        assert_eq!(code, Some(0), "{output}");
    }
}

#[godot_test(timeout = 3600)]
async fn transforms_and_collisions_pass_under_jolt(_test: TestContext) {
    run_with("jolt", &["transforms::", "collisions::", "model::a_game"]);
}

#[godot_test(timeout = 3600)]
async fn collisions_pass_with_physics_on_its_own_thread(_test: TestContext) {
    let filters = ["collisions::", "model::a_game_of_collisions"];
    run_with("physics_thread", &filters);
    run_with("physics_thread,jolt", &filters);
}

/// Call in a test that is run again.
pub fn assert_settings_apply(test: &TestContext) {
    let tags = std::env::var(FEATURES).unwrap_or_default();
    let world = test.add(Node3D::new_alloc()).get_world_3d().unwrap();
    let is_jolt = (world.get_direct_space_state().unwrap().get_class()).contains("Jolt");
    assert_eq!(is_jolt, tags.contains("jolt"));
    for dimension in ["2d", "3d"] {
        let name = format!("physics/{dimension}/run_on_separate_thread");
        let setting = ProjectSettings::singleton().get_setting_with_override(&name);
        assert_eq!(setting.booleanize(), tags.contains("physics_thread"));
    }
}
