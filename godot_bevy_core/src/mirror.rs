//! The mirror: an entity for each node in the scene tree.
//!
//! The [`watcher`] writes Godot's signals into a [`journal`]. A [`batch`] then looks at where those
//! nodes are by now, so the order and number of the signals do not matter. [`lifecycle`] moves each
//! entity from state to state, and with it the rows of each [`table`].

mod access;
mod batch;
mod claims;
mod classes;
mod components;
mod descent;
mod filter;
mod handle;
mod journal;
mod lifecycle;
mod new_entity;
mod node_cache;
mod relationship;
mod table;
mod template;
mod timeline;
mod upkeep;
mod visibility;
mod watcher;

use bevy_app::{App, First, MainScheduleOrder};
use bevy_ecs::{message::message_update_system, prelude::*, schedule::ScheduleLabel};
use bevy_time::TimeSystems;

use crate::basics::{profile::FrameProfile, report};
pub use access::{GodotAccess, NodeAccessError};
pub use claims::{Claim, Claimant, Claims};
pub use classes::{MirrorAppExt, ignore_class, note_mappings};
pub use components::{AwaitsNode, Groups, Mirrored, ProtectedNodeEntity};
pub use filter::{IncludeDisabled, IsA, IsNotA};
pub use handle::{GodotNodeHandle, NodeEntityIndex};
pub use lifecycle::{
    announce_moves, exchange_all_edits, forget_freed_nodes, freeze, write_despawned_subtrees,
    write_last_edits,
};
pub use new_entity::{Adopted, NewEntity};
pub use relationship::{GodotChildOf, GodotChildren};
pub use table::{NodeRow, NodeTable};
pub use template::{Template, Treatment};
pub use timeline::{Moment, Timeline};
pub use visibility::EventView;
pub use watcher::Callbacks;

/// The metadata key that keeps a node and its subtree out of the mirror, whatever its value.
///
/// It is read, on a node and its ancestors, when that node enters the tree.
pub const EXCLUDE_META: &str = "_bevy_exclude";

/// When the mirror runs. It also mirrors the nodes that a physics step has added, at the end of
/// that step.
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SceneTreeSet {
    /// In `First`: brings entities up to date with the tree, and then serves claimants. Entities
    /// whose nodes have left stay until `First` has ended.
    Apply,
    /// The start of [`Apply`](Self::Apply). A node that is added here is mirrored in this frame.
    BeforeBatch,
    /// The end of [`Apply`](Self::Apply), when entities and claims have been dealt with.
    AfterBatch,
    /// In [`EndOfFirst`]: despawns the entities whose nodes have left.
    Dismiss,
}

/// A change in the mirror.
#[derive(Message, Debug, Clone, Copy, PartialEq, Eq)]
#[allow(
    missing_docs,
    reason = "`entity` and `node` mean the same in every variant"
)]
pub enum SceneTreeMessage {
    /// `entity` now mirrors `node`.
    Added {
        entity: Entity,
        node: GodotNodeHandle,
    },
    /// `entity` no longer mirrors `node`. Either may be gone. Each `Added` gets exactly one.
    Removed {
        entity: Entity,
        node: GodotNodeHandle,
    },
    /// The entity's `Name` has changed with its node's.
    Renamed {
        entity: Entity,
        node: GodotNodeHandle,
    },
    /// The node has moved, and the entity's [`GodotChildOf`] is now `parent`.
    Reparented {
        entity: Entity,
        node: GodotNodeHandle,
        parent: Option<Entity>,
    },
}

/// The schedule right after `First`, for [`SceneTreeSet::Dismiss`] and what must follow it.
#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
pub struct EndOfFirst;

/// The schedule at the very end of each of Godot's physics steps, paused or not. Scripts have run,
/// the nodes that they added are mirrored, and physics runs next.
///
/// It runs again if a call that was deferred even later adds a node.
#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
pub struct EndOfStep;

/// The schedule before an app's last `Last`. It has `SceneTreeSet::Apply` and `Dismiss`, so that a
/// feature can deliver between them what it would have in the next `First`.
#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
pub struct BeforeExit;

pub fn install(app: &mut App) {
    use SceneTreeSet::{AfterBatch, Apply, BeforeBatch, Dismiss};
    let batch = batch::apply.after(BeforeBatch).before(AfterBatch);
    app.init_resource::<NodeEntityIndex>()
        .init_resource::<lifecycle::Links>()
        .init_resource::<Timeline>()
        .init_resource::<visibility::Turnover>()
        .init_non_send::<classes::Classes>()
        .init_non_send::<node_cache::NodeCache>()
        .add_message::<SceneTreeMessage>()
        .configure_sets(First, Apply.after(message_update_system).after(TimeSystems))
        .configure_sets(First, (BeforeBatch, AfterBatch).chain().in_set(Apply))
        .add_systems(First, batch.in_set(Apply))
        .add_systems(EndOfFirst, lifecycle::dismiss.in_set(Dismiss))
        .add_systems(
            BeforeExit,
            (
                batch::apply.in_set(Apply),
                lifecycle::dismiss.in_set(Dismiss),
            )
                .chain(),
        )
        .register_disabling_component::<visibility::Hidden>();
    let mut order = app.world_mut().resource_mut::<MainScheduleOrder>();
    order.insert_after(First, EndOfFirst);
}

/// Mirrors the tree as it stands, and follows it from here on.
pub fn start(world: &mut World, callbacks: Callbacks) {
    let watcher = watcher::Watcher::new(world, callbacks);
    world.insert_non_send(watcher);
    batch::apply(world);
}

pub fn end_step(world: &mut World) {
    batch::apply_arrivals(world);
    FrameProfile::run_schedule(world, EndOfStep.intern());
}

/// Bevy drops old messages only after a fixed step, and a pause has none.
pub fn limit_messages(world: &mut World) {
    const LIMIT: usize = 100_000;
    let mut messages = world.resource_mut::<Messages<SceneTreeMessage>>();
    let older = messages.len() - messages.iter_current_update_messages().len();
    if messages.len() - older > LIMIT {
        messages.update();
        if older > LIMIT {
            report::warn(format_args!(
                "only the last {LIMIT} `SceneTreeMessage`s of this pause are kept for the fixed \
                 schedules; read them in `Update` to get all"
            ));
        }
    }
}
