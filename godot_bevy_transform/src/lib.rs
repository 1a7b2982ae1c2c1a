//! Gives every `Node2D` and `Node3D` Bevy's `Transform`, and keeps the two in step.
//!
//! ```
//! # use bevy_app::prelude::*;
//! # use bevy_ecs::prelude::*;
//! # use bevy_transform::prelude::*;
//! use godot::classes::Sprite2D;
//! use godot_bevy_core::prelude::*;
//! use godot_bevy_transform::prelude::*;
//!
//! fn drift(mut sprites: Query<&mut Transform, IsA<Sprite2D>>) {
//!     for mut transform in &mut sprites {
//!         transform.translation.x += 1.0;
//!     }
//! }
//!
//! App::new().add_plugins(TransformSyncPlugin::default()).add_systems(FixedUpdate, drift);
//! ```
//!
//! A `Transform` is local to the node's parent, in Godot's own axes and units.

mod body;
mod convert;
mod global;
mod link;
mod readers;
mod row;
mod spatial;
mod systems;

use bevy_app::{FixedMain, prelude::*};
use bevy_ecs::prelude::*;
use godot_bevy_core::{BeforeExit, GodotBasePlugin, IntakeSet, NodeWriteSet};

pub use convert::TransformExt;
pub use global::GlobalTransforms;
pub use spatial::SpatialNode;
pub use systems::write_transforms;

/// What most games import.
pub mod prelude {
    pub use crate::{
        GlobalTransforms, Teleport, TransformExt, TransformSync, TransformSyncPlugin,
        TransformSyncSet,
    };
}

/// Syncs transforms before and after the fixed schedules of each physics step, and writes them once
/// more in [`TransformSyncSet::Write`].
#[derive(Debug, Default)]
pub struct TransformSyncPlugin {
    /// For the entities that have no [`TransformSync`].
    pub default_mode: TransformSync,
}

impl Plugin for TransformSyncPlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(GodotBasePlugin);
        row::install(app, self.default_mode);
        let before_step = (write_transforms, systems::read_all).chain();
        let after_step = (write_transforms, systems::read_characters).chain();
        app.configure_sets(
            PostUpdate,
            TransformSyncSet::Write.in_set(NodeWriteSet::Placement),
        )
        .add_systems(PostUpdate, write_transforms.in_set(TransformSyncSet::Write))
        .add_systems(BeforeExit, write_transforms.in_set(IntakeSet::State))
        .add_systems(FixedMain, before_step.before(FixedMain::run_fixed_main))
        .add_systems(FixedMain, after_step.after(FixedMain::run_fixed_main))
        .add_systems(
            RunFixedMainLoop,
            systems::read_reparented.before(RunFixedMainLoopSystems::BeforeFixedMainLoop),
        );
    }

    // As late as can be, when the game's schedules exist.
    fn cleanup(&self, app: &mut App) {
        readers::watch_schedules(app.world_mut());
    }
}

/// When transforms are written outside the physics steps.
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TransformSyncSet {
    /// In `PostUpdate`, paused or not: writes the edits that no physics step has.
    Write,
}

/// Which way an entity's transform is synced. It may be changed at any time.
#[derive(Component, Debug, Default, Clone, Copy, PartialEq, Eq)]
#[component(on_remove = row::revisit)]
pub enum TransformSync {
    /// Each side's edits reach the other, axis by axis. Where both edit one axis, Bevy wins.
    #[default]
    TwoWay,
    /// Bevy's edits reach the node, which is never read. A node that stands still costs nothing.
    ToGodot,
    /// The node's edits reach Bevy, and Bevy's are undone.
    FromGodot,
    /// Nothing is synced. The edits made meanwhile merge when syncing resumes.
    Off,
}

/// Makes the next write of this entity's transform a jump, which physics interpolation does not
/// smooth. That write removes it.
#[derive(Component, Debug, Default, Clone, Copy)]
#[component(storage = "SparseSet")]
pub struct Teleport;
