//! The mirror: an entity for each node in the scene tree.
//!
//! The [`watcher`] notes which nodes changed. Once a frame a [`batch`] looks at where those nodes
//! are by then, so the order and number of Godot's signals do not matter. From the other side,
//! the hooks of a [`handle`] keep the index true. Both hand entities over to [`departures`].

mod batch;
mod claims;
mod classes;
mod components;
mod departures;
mod descent;
mod filter;
mod handle;
mod new_entity;
mod relationship;
mod upkeep;
mod watcher;

use bevy_app::{App, First, MainScheduleOrder};
use bevy_ecs::{message::message_update_system, prelude::*, schedule::ScheduleLabel};
use bevy_time::TimeSystems;
use godot::prelude::*;

pub use batch::mirror_new_nodes;
pub use claims::{Claim, Claimant, Claims};
pub use classes::{MirrorAppExt, node_class};
pub(crate) use components::Mirrored;
pub use components::{AwaitsNode, Groups, ProtectedNodeEntity};
pub(crate) use departures::forget_freed_nodes;
pub use filter::{IsA, IsNotA};
pub use handle::{GodotNodeHandle, NodeEntityIndex};
pub use new_entity::NewEntity;
pub use relationship::{ChildSet, GodotChildOf, GodotChildren};
pub use watcher::Liveness;

use crate::access::NodeCache;

/// The metadata key that keeps a node and its subtree out of the mirror, whatever its value.
///
/// It is read, on a node and its ancestors, when that node enters the tree.
pub const EXCLUDE_META: &str = "_bevy_exclude";

/// When the mirror runs.
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SceneTreeSet {
    /// In `First`: brings entities up to date with the tree, and then serves claimants. Entities
    /// whose nodes have gone stay until `First` has ended.
    Apply,
    /// The start of [`Apply`](Self::Apply). A node that is added here is mirrored in this frame.
    BeforeBatch,
    /// The end of [`Apply`](Self::Apply), when entities and claims have been dealt with.
    AfterBatch,
    /// In [`EndOfFirst`]: the entities whose nodes have gone go too.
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

pub(crate) fn install(app: &mut App) {
    use SceneTreeSet::{AfterBatch, Apply, BeforeBatch};
    app.init_resource::<NodeEntityIndex>()
        .init_resource::<departures::Transitions>()
        .init_non_send::<classes::Classes>()
        .init_non_send::<Liveness>()
        .add_message::<SceneTreeMessage>()
        .configure_sets(First, Apply.after(message_update_system).after(TimeSystems))
        .configure_sets(First, (BeforeBatch, AfterBatch).chain().in_set(Apply))
        .add_systems(
            First,
            batch::apply
                .after(BeforeBatch)
                .before(AfterBatch)
                .in_set(Apply),
        )
        .add_systems(
            EndOfFirst,
            departures::dismiss.in_set(SceneTreeSet::Dismiss),
        );
    let mut order = app.world_mut().resource_mut::<MainScheduleOrder>();
    order.insert_after(First, EndOfFirst);
}

/// Mirrors the tree as it stands, and follows it from here on.
pub(crate) fn start(world: &mut World, tree: Gd<SceneTree>) {
    let cache = world.non_send::<NodeCache>().clone();
    let liveness = world.non_send::<Liveness>().clone();
    world.insert_non_send(watcher::Watcher::new(tree, cache, liveness));
    batch::apply(world);
}
