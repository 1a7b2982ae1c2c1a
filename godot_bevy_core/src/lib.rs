//! The core of godot_bevy: the [`BevyApp`] node that runs Bevy's frame, and the mirror that gives
//! each node of the scene tree an entity.
//!
//! Games usually depend on `godot_bevy_plugins`, which re-exports all of this.
//!
//! # What features plug into
//!
//! Everything here is per app. The first-party features add only what the derives generate.
//!
//! | To | Use |
//! | --- | --- |
//! | depend on the core | [`GodotBasePlugin`], which may be added any number of times |
//! | follow the tree | [`SceneTreeSet::Apply`] and [`SceneTreeMessage`] |
//! | notice removed components | [`Removals`] |
//! | put components on new entities | [`MirrorAppExt::add_node_initializer`] |
//! | take nodes that get no entity | [`MirrorAppExt::claim_class`] |
//! | mirror nodes ahead of `First` | [`mirror_new_nodes`] and [`GodotHost::defer`] |
//! | give a node an entity of your own | [`GodotNodeHandle`] and [`AwaitsNode`] |
//! | bring things into a frame in a known order | [`IntakeSet`] |
//! | write to nodes in a known order | [`NodeWriteSet`] |
//! | reach nodes quickly | [`GodotAccess`], or [`HeldNode`]s in an [`EntityTable`], with [`Liveness`] |
//! | talk to scripts | [`GodotHost::set_event_handler`] and [`GodotHost::publish`] |
//! | set up each app from a macro | [`AppRegistration`] |
//! | see what frames cost | [`FrameProfile`] |
//! | tell the user of a problem | [`report`] |

mod access;
mod app;
mod entity_table;
mod held_node;
mod logging;
#[doc(hidden)]
pub mod mapping;
mod math;
mod mirror;
mod plugin;
mod profile;
mod removals;
pub mod report;
mod resource_handle;
#[doc(hidden)]
pub mod setup;

pub use access::{GodotAccess, NodeAccessError};
pub use app::{AppError, BevyApp, EventHandler, GodotHost, has_engine, is_paused, set_app_builder};
pub use entity_table::EntityTable;
pub use godot_bevy_derive::{BevyComponents, GodotNode, bevy_app};
pub use held_node::{EngineClass, HeldNode};
pub use math::{IntoBevy, IntoGodot};
pub use mirror::{
    AwaitsNode, ChildSet, Claim, Claimant, Claims, EXCLUDE_META, EndOfFirst, GodotChildOf,
    GodotChildren, GodotNodeHandle, Groups, IsA, IsNotA, Liveness, MirrorAppExt, NewEntity,
    NodeEntityIndex, ProtectedNodeEntity, SceneTreeMessage, SceneTreeSet, mirror_new_nodes,
    node_class,
};
pub use plugin::{AppRegistration, GodotBasePlugin, IntakeSet, NodeWriteSet};
pub use profile::FrameProfile;
pub use removals::Removals;
pub use resource_handle::GodotResourceHandle;

/// What most games import.
pub mod prelude {
    pub use crate::{
        BevyApp, BevyComponents, GodotAccess, GodotBasePlugin, GodotChildOf, GodotChildren,
        GodotNode, GodotNodeHandle, GodotResourceHandle, Groups, IntoBevy, IntoGodot, IsA, IsNotA,
        MirrorAppExt, NodeEntityIndex, ProtectedNodeEntity, SceneTreeMessage, SceneTreeSet,
        bevy_app,
    };
}

#[doc(hidden)]
pub use inventory;
