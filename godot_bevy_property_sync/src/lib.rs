//! Keeps a mapped field and its Godot property in step after the entity is made.
//!
//! ```
//! # use bevy_app::App;
//! # use bevy_ecs::prelude::*;
//! use godot_bevy_core::prelude::*;
//! use godot_bevy_property_sync::prelude::*;
//!
//! /// Scripts and animations set `Lamp.brightness`, and read `Lamp.fuel`.
//! #[derive(Component, Default, GodotNode)]
//! #[gdbevy(base = Node2D, class_name = Lamp)]
//! struct Light {
//!     #[gdbevy(export, sync = two_way)]
//!     brightness: f32,
//!     #[gdbevy(export, default = 60.0, sync = to_godot)]
//!     fuel: f32,
//! }
//!
//! App::new().add_plugins(PropertySyncPlugin);
//! ```

mod binding;
#[doc(hidden)]
pub mod mapping;
mod rule;
mod tables;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use godot::prelude::{Gd, Node};
use godot_bevy_core::{GodotBasePlugin, MirrorAppExt, NodeWriteSet};

pub use binding::BindPropertyExt;
use tables::Tables;

/// What most games import.
pub mod prelude {
    pub use crate::{BindPropertyExt, PropertySyncPlugin, PropertySyncSet};
}

/// Syncs the fields that have `sync = two_way` or `sync = to_godot`, and the properties that
/// [`BindPropertyExt`] binds, in [`PropertySyncSet`].
#[derive(Debug, Default)]
pub struct PropertySyncPlugin;

impl Plugin for PropertySyncPlugin {
    fn build(&self, app: &mut App) {
        use PropertySyncSet::{Read, Write};
        app.add_plugins(GodotBasePlugin)
            .init_non_send::<Tables>()
            .init_non_send::<binding::Bindings>()
            .add_node_table(|_: &Gd<Node>, _| None::<binding::BoundProperties>)
            .configure_sets(PostUpdate, Write.in_set(NodeWriteSet::Properties))
            .add_systems(
                PreUpdate,
                (binding::end_orphans, tables::read.in_set(Read)).chain(),
            )
            .add_systems(
                PostUpdate,
                (tables::write, binding::write).chain().in_set(Write),
            );
        app.world_mut().non_send_mut::<Tables>().has_plugin = true;
    }
}

/// When properties are synced: once each per render frame, paused or not.
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PropertySyncSet {
    /// In `PreUpdate`: imports Godot's edits into the two-way fields that Bevy has not edited.
    Read,
    /// In `PostUpdate`: publishes Bevy's edits, and writes bound properties.
    Write,
}
