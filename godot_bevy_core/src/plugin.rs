//! The plugin that every feature builds on.

use bevy_app::{App, First, FixedFirst, Plugin, PostUpdate, TaskPoolPlugin};
use bevy_ecs::prelude::*;
use bevy_time::TimePlugin;

use crate::{GodotHost, SceneTreeSet, access::NodeCache, mirror};

/// Installs the scene-tree mirror, [`GodotAccess`](crate::GodotAccess) and the mappings of
/// derived classes.
///
/// Every feature plugin adds this one, and so does [`BevyApp`](crate::BevyApp); adding it again
/// does nothing. Bevy's `TimePlugin` and `TaskPoolPlugin` come with it if they are absent: inside
/// Godot once the game has added its own plugins, and in a plain `App` at once.
#[derive(Debug, Default)]
pub struct GodotBasePlugin;

impl Plugin for GodotBasePlugin {
    fn build(&self, app: &mut App) {
        if app.is_plugin_added::<Self>() {
            return;
        }
        app.init_non_send::<NodeCache>().configure_sets(
            PostUpdate,
            (NodeWriteSet::Placement, NodeWriteSet::Properties).chain(),
        );
        let intake = || {
            use IntakeSet::{Edits, Events, Physics, State};
            (State, Physics, Events, Edits).chain()
        };
        app.configure_sets(First, intake().after(SceneTreeSet::Apply))
            .configure_sets(FixedFirst, intake());
        mirror::install(app);
        for registration in inventory::iter::<AppRegistration> {
            (registration.0)(app);
        }
        if !app.world().contains_non_send::<GodotHost>() {
            add_missing_bevy_plugins(app);
        }
    }

    fn is_unique(&self) -> bool {
        false
    }
}

/// In `First`, after [`SceneTreeSet::Apply`], and in `FixedFirst`: gives features that know nothing
/// of each other an order in which to bring things in.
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

pub(crate) fn add_missing_bevy_plugins(app: &mut App) {
    if !app.is_plugin_added::<TaskPoolPlugin>() {
        app.add_plugins(TaskPoolPlugin::default());
    }
    if !app.is_plugin_added::<TimePlugin>() {
        app.add_plugins(TimePlugin);
    }
}

/// A function that [`GodotBasePlugin`] runs on every app, in no particular order.
///
/// Derive macros hand one to `inventory::submit!`, so that a class needs no registration.
pub struct AppRegistration(pub fn(&mut App));

inventory::collect!(AppRegistration);
