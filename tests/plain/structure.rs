//! Rules about the workspace itself.

use std::{fs, path::Path};

use bevy::prelude::*;
use cargo_metadata::MetadataCommand;
use godot_bevy::prelude::*;
use proc_macro2::{TokenStream, TokenTree};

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
            "godot_bevy_scene" | "godot_bevy_collisions" => {
                &["godot_bevy_core", "godot_bevy_transform"]
            }
            "godot_bevy_crowd" => &[
                "godot_bevy_collisions",
                "godot_bevy_core",
                "godot_bevy_scene",
                "godot_bevy_transform",
            ],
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
    assert_eq!(published.clone().count(), 14);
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
fn threads_are_a_default_that_no_other_crate_forces() {
    let workspace = MetadataCommand::new().no_deps().exec().unwrap();
    for package in &workspace.packages {
        if ["godot_bevy_core", "godot_bevy_plugins"].contains(&package.name.as_str()) {
            assert!(package.features["default"].contains(&"experimental-threads".into()));
        }
        let core = package
            .dependencies
            .iter()
            .find(|it| it.name == "godot_bevy_core");
        let is_forcing = core.is_some_and(|it| it.uses_default_features);
        assert!(
            !is_forcing,
            "{} takes the core's default features",
            package.name
        );
    }
}

#[test]
fn each_layer_of_the_core_uses_only_the_more_basic_ones() {
    const LAYERS: [&str; 4] = ["basics", "mirror", "mapping", "app"];
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("godot_bevy_core/src");
    let (mut unread, mut uses) = (vec![sources.clone()], 0);
    while let Some(path) = unread.pop() {
        if path.is_dir() {
            unread.extend(fs::read_dir(path).unwrap().map(|it| it.unwrap().path()));
            continue;
        }
        let module = path.strip_prefix(&sources).unwrap().with_extension("");
        let (layer, depth) = (module.iter().next().unwrap(), module.iter().count());
        if layer == "lib" {
            continue;
        }
        let own = LAYERS
            .iter()
            .position(|it| layer == *it)
            .expect("every file is in a layer");
        let tokens = fs::read_to_string(&path).unwrap().parse().unwrap();
        for name in names_from_root(tokens, depth) {
            let used = LAYERS.iter().position(|it| name == *it);
            assert!(
                used.is_some_and(|it| it <= own),
                "{} uses `crate::{name}`",
                path.display()
            );
            uses += 1;
        }
    }
    assert!(uses > 20, "only {uses} uses were recognised");
}

/// What follows `crate::`, or as many `super::`s as lead to the crate's root from `depth`.
fn names_from_root(tokens: TokenStream, depth: usize) -> Vec<String> {
    let (mut names, mut levels_up) = (Vec::new(), 0);
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let is_path = matches!(tokens.peek(), Some(TokenTree::Punct(it)) if it.as_char() == ':');
        match token {
            TokenTree::Punct(it) if it.as_char() == ':' => continue,
            TokenTree::Ident(it) if is_path && (it == "crate" || it == "super") => {
                levels_up = if it == "crate" { depth } else { levels_up + 1 };
                continue;
            }
            TokenTree::Group(list) if levels_up >= depth => {
                let items: Vec<_> = list.stream().into_iter().map(|it| it.to_string()).collect();
                names.extend(
                    items
                        .split(|it| it == ",")
                        .filter_map(|it| it.first().cloned()),
                );
            }
            TokenTree::Group(group) => names.extend(names_from_root(group.stream(), depth)),
            name if levels_up >= depth => names.push(name.to_string()),
            _ => {}
        }
        levels_up = 0;
    }
    names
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
