//! Rules about the workspace itself.

use bevy::prelude::*;
use cargo_metadata::MetadataCommand;
use godot_bevy::prelude::*;

#[test]
fn the_core_depends_on_no_feature_and_features_only_on_what_they_reuse() {
    let workspace = MetadataCommand::new().no_deps().exec().unwrap();
    let is_ours = |name: &str| name.starts_with("godot_bevy_");
    let mut checked = Vec::new();
    for package in workspace.packages.iter().filter(|it| is_ours(&it.name)) {
        let allowed: &[&str] = match package.name.as_str() {
            "godot_bevy_plugins" => continue,
            "godot_bevy_derive" => &[],
            "godot_bevy_core" => &["godot_bevy_derive"],
            "godot_bevy_scene" => &["godot_bevy_core", "godot_bevy_transform"],
            "godot_bevy_signals" => &["godot_bevy_core", "godot_bevy_event_bridge"],
            _ => &["godot_bevy_core", "godot_bevy_derive"],
        };
        for dependency in &package.dependencies {
            let name = dependency.name.as_str();
            let is_forbidden = name == "bevy" || (is_ours(name) && !allowed.contains(&name));
            assert!(!is_forbidden, "{} must not depend on {name}", package.name);
        }
        checked.push(package.name.as_str());
    }
    assert!(checked.contains(&"godot_bevy_core"));
}

#[test]
fn published_crates_describe_themselves_and_force_nothing_on_a_game() {
    let workspace = MetadataCommand::new().no_deps().exec().unwrap();
    let published = workspace.packages.iter().filter(|it| it.publish.is_none());
    assert_eq!(published.clone().count(), 13);
    for package in published {
        let is_described = package.description.is_some()
            && package.license.is_some()
            && package.readme.is_some()
            && package.rust_version.is_some()
            && !package.keywords.is_empty()
            && package.metadata["docs"]["rs"].is_object();
        assert!(is_described, "{} lacks some metadata", package.name);
        for feature in package.dependencies.iter().flat_map(|it| &it.features) {
            let is_the_games = feature.starts_with("api-") || feature.contains("thread");
            assert!(!is_the_games, "{} forces `{feature}`", package.name);
        }
    }
}

#[test]
fn the_manual_shows_the_example_crate_as_it_is() {
    let source = include_str!("../../examples/opacity/src/lib.rs");
    assert!(include_str!("../../docs/extending.md").contains(source));
}

#[test]
fn our_systems_have_one_order_among_themselves() {
    let mut app = App::new();
    app.add_plugins(GodotDefaultPlugins);
    let world = app.world_mut();
    let labels: Vec<_> = world
        .resource::<Schedules>()
        .iter()
        .map(|(_, it)| it.label())
        .collect();
    let mut our_systems = 0;
    for label in labels {
        world.schedule_scope(label, |world, schedule| {
            schedule.initialize(world).unwrap();
            let names = schedule
                .systems()
                .unwrap()
                .map(|(key, it)| (key, it.name().to_string()));
            let ours: Vec<_> = names
                .filter(|(_, name)| name.starts_with("godot_bevy"))
                .collect();
            let name = |key| ours.iter().find(|(it, _)| *it == key).map(|(_, name)| name);
            for &(a, b, _) in schedule.graph().conflicting_systems().iter() {
                if let (Some(a), Some(b)) = (name(a), name(b)) {
                    panic!("{a} and {b} may run in either order in {label:?}");
                }
            }
            our_systems += ours.len();
        });
    }
    assert!(our_systems > 1, "no system was recognised as ours");
}
