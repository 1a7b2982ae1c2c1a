//! The plugin that every feature builds on.

use bevy_app::{App, First, FixedFirst, Plugin, PostUpdate, TaskPoolPlugin};
use bevy_diagnostic::FrameCountPlugin;
use bevy_ecs::prelude::*;
use bevy_time::TimePlugin;

use super::{BevyApp, GodotHost};
use crate::{
    mapping,
    mirror::{self, BeforeExit, SceneTreeSet},
};

/// Installs the scene-tree mirror, [`GodotAccess`](mirror::GodotAccess) and the mappings of
/// derived classes.
///
/// Every feature plugin adds this one, and so does [`BevyApp`]; adding it again
/// does nothing. Bevy's `TimePlugin`, `TaskPoolPlugin` and `FrameCountPlugin` come with it if they
/// are absent: inside Godot once the game has added its own plugins, and in a plain `App` at once.
///
/// ```
/// # use bevy_app::App;
/// # use godot_bevy_core::prelude::*;
/// App::new().add_plugins(GodotBasePlugin).update();
/// ```
#[derive(Debug, Default)]
pub struct GodotBasePlugin;

impl Plugin for GodotBasePlugin {
    fn build(&self, app: &mut App) {
        if app.is_plugin_added::<Self>() {
            return;
        }
        app.configure_sets(
            PostUpdate,
            (NodeWriteSet::Placement, NodeWriteSet::Properties).chain(),
        );
        let intake = || {
            use IntakeSet::{Edits, Events, Physics, State};
            (State, Physics, Events, Edits).chain()
        };
        app.configure_sets(First, intake().after(SceneTreeSet::Apply))
            .configure_sets(FixedFirst, intake())
            .configure_sets(
                BeforeExit,
                intake()
                    .after(SceneTreeSet::Apply)
                    .before(SceneTreeSet::Dismiss),
            );
        mirror::install(app);
        mirror::ignore_class::<BevyApp>(app.world_mut());
        mapping::install(app);
        if !app.world().contains_non_send::<GodotHost>() {
            add_missing_bevy_plugins(app);
        }
    }

    fn is_unique(&self) -> bool {
        false
    }
}

/// In `First` and [`BeforeExit`], after [`SceneTreeSet::Apply`], and in `FixedFirst`: gives features
/// that know nothing of each other an order in which to bring things in.
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum IntakeSet {
    /// What observers may read, such as input.
    State,
    /// What the last physics step has found.
    Physics,
    /// Events and signals.
    Events,
    /// Changes that tools make, which have the last word.
    Edits,
}

/// In `PostUpdate`: gives features that know nothing of each other an order in which to write to
/// nodes.
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum NodeWriteSet {
    /// Where nodes are.
    Placement,
    /// Everything else. Setters and their signals find the nodes in place.
    Properties,
}

pub(super) fn add_missing_bevy_plugins(app: &mut App) {
    if !app.is_plugin_added::<TaskPoolPlugin>() {
        app.add_plugins(TaskPoolPlugin::default());
    }
    if !app.is_plugin_added::<TimePlugin>() {
        app.add_plugins(TimePlugin);
    }
    if !app.is_plugin_added::<FrameCountPlugin>() {
        app.add_plugins(FrameCountPlugin);
    }
}
