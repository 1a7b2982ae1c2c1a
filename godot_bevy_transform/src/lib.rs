//! Gives every `Node2D` and `Node3D` Bevy's `Transform` and `GlobalTransform`, and keeps them in
//! step with the node.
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

mod anchors;
mod body;
mod child_of;
mod convert;
mod exchange;
mod global;
mod link;
mod matrices;
mod merge;
mod node;
mod propagation;
mod row;
mod spatial;
mod state;
mod sync;
mod takeover;

use bevy_app::{FixedMain, FixedMainScheduleOrder, MainScheduleOrder, prelude::*};
use bevy_ecs::{
    prelude::*,
    schedule::{ScheduleLabel, SingleThreadedExecutor},
};
use bevy_reflect::prelude::*;
use bevy_transform::TransformSystems;
use godot_bevy_core::{BeforeExit, GodotBasePlugin, NodeWriteSet, SceneTreeSet};

pub use anchors::{ExpectedParent, ParentNode, expect_parent};
pub use child_of::{ChildOfFollowsNode, ChildOfFollowsNodePlugin, MirrorChildOfPlugin};
pub use convert::{TransformExt, affine_2d, affine_3d};
pub use global::GlobalTransforms;
#[doc(hidden)]
pub use matrices::Basis;
pub use node::SpatialNode;
pub use propagation::{propagate_transforms, update_global_transform};
pub use sync::{has_unwritten_move, sync_moved_node, write_transforms};

/// What most games import.
pub mod prelude {
    pub use crate::{
        GlobalTransforms, MirrorChildOfPlugin, Teleport, TransformExt, TransformSync,
        TransformSyncPlugin, TransformSyncSet,
    };
}

/// Reads the nodes at the start of each frame and of each further physics step, and writes Bevy's
/// edits before Godot runs again. It works out `GlobalTransform` each time, in place of Bevy's own
/// propagation.
#[derive(Debug, Default)]
pub struct TransformSyncPlugin {
    /// For the entities that have no [`TransformSync`].
    pub default_mode: TransformSync,
}

impl Plugin for TransformSyncPlugin {
    fn build(&self, app: &mut App) {
        use RunFixedMainLoopSystems::{AfterFixedMainLoop, BeforeFixedMainLoop, FixedMainLoop};
        app.add_plugins(GodotBasePlugin)
            .insert_non_send(state::SyncState::new(self.default_mode))
            .configure_sets(
                PostUpdate,
                TransformSyncSet::Write
                    .in_set(NodeWriteSet::Placement)
                    .after(TransformSystems::Propagate),
            )
            .add_systems(
                PostStartup,
                propagate_transforms.in_set(TransformSystems::Propagate),
            )
            .add_systems(First, sync::begin_frame.before(SceneTreeSet::Apply))
            .add_systems(
                RunFixedMainLoop,
                (
                    sync::before_steps
                        .after(BeforeFixedMainLoop)
                        .before(FixedMainLoop),
                    sync::before_update.after(AfterFixedMainLoop),
                ),
            )
            .add_systems(
                FixedMain,
                (
                    sync::begin_step.before(FixedMain::run_fixed_main),
                    sync::end_step.after(FixedMain::run_fixed_main),
                ),
            )
            .add_systems(AfterFixedFirst, sync::redo_imports)
            .add_systems(
                PostUpdate,
                (
                    propagate_transforms.in_set(TransformSystems::Propagate),
                    write_transforms.in_set(TransformSyncSet::Write),
                ),
            )
            .add_systems(AfterLast, write_transforms)
            .add_systems(BeforeExit, write_transforms.before(SceneTreeSet::Apply));

        // Bevy's default executor would wake its threads for one system.
        for label in [AfterLast.intern(), AfterFixedFirst.intern()] {
            app.edit_schedule(label, |it| {
                it.set_executor(SingleThreadedExecutor::new());
            });
        }
        let world = app.world_mut();
        (world.resource_mut::<MainScheduleOrder>()).insert_after(Last, AfterLast);
        (world.resource_mut::<FixedMainScheduleOrder>()).insert_after(FixedFirst, AfterFixedFirst);
        propagation::install(world);
        exchange::install(app);
    }

    // As late as can be, when the game's schedules exist.
    fn cleanup(&self, app: &mut App) {
        takeover::replace_bevy_propagation(app);
    }
}

#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
struct AfterFixedFirst;

#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
struct AfterLast;

/// When transforms are written outside the physics steps.
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TransformSyncSet {
    /// In `PostUpdate`, after Bevy's `TransformSystems::Propagate`, paused or not.
    Write,
}

/// Which way an entity's transform is synced. It may be changed at any time.
#[derive(Component, Reflect, Debug, Default, Clone, Copy, PartialEq, Eq)]
#[component(on_remove = state::revisit)]
#[reflect(Component, Debug, Default, Clone, PartialEq)]
pub enum TransformSync {
    /// Each side's edits reach the other, axis by axis.
    #[default]
    TwoWay,
    /// Bevy's edits reach the node, which is not polled. A node that stands still costs nothing.
    ToGodot,
    /// The node's edits reach Bevy, and Bevy's are undone.
    FromGodot,
    /// Nothing is synced. The edits made meanwhile merge when syncing resumes.
    Off,
}

/// Makes the next write of this entity's transform a jump, which physics interpolation does not
/// smooth. That write removes it.
#[derive(Component, Reflect, Debug, Default, Clone, Copy)]
#[component(storage = "SparseSet")]
#[reflect(Component, Debug, Default, Clone)]
pub struct Teleport;
