//! The core of godot_bevy: the [`BevyApp`] node that runs Bevy's frame, and the mirror that gives
//! each node of the scene tree an entity.
//!
//! Games usually depend on `godot_bevy_plugins`, which re-exports what they need.
//!
//! # Writing a feature
//!
//! 1. **Add [`GodotBasePlugin`]**, and depend on this crate with `default-features = false`.
//! 2. **Let the core tell you of nodes.** An [initialiser](MirrorAppExt::add_node_initializer) gives
//!    their entities components, and a [`NodeTable`] keeps anything else for as long as an entity
//!    has its node. Do not follow [`SceneTreeMessage`] for that: a gated system misses messages.
//! 3. **Read in [`IntakeSet`], and write in [`NodeWriteSet`].** Filter your queries with
//!    [`IncludeDisabled`]. Trigger what happened earlier through an [`EventView`], and once more in
//!    [`BeforeExit`].
//! 4. **Expect the game's code to run.** An insertion runs its observers, and a setter its scripts.
//!    Either may free any node, so ask [`GodotAccess`] or your table again afterwards. [`report`]
//!    tells the user of a problem, and contains a panic in the game's code.
//! 5. **Keep state in the world**, because a game may have several apps, and **work with no
//!    engine**, so that it can use `cargo test`. There [`has_engine`] is false, [`GodotHost`] is
//!    absent, and making a `GString`, `StringName` or `Variant` panics.

// The layers. Each uses only those above it.
mod basics;

mod mirror;

#[doc(hidden)]
pub mod mapping;

mod app;

#[doc(hidden)]
pub use app::setup;
pub use app::{
    AppError, BevyApp, EventHandler, GodotBasePlugin, GodotHost, IntakeSet, NodeWriteSet,
    set_app_builder,
};
pub use basics::{
    engine::has_engine,
    math::{IntoBevy, IntoGodot},
    profile::FrameProfile,
    report,
    resource_handle::GodotResourceHandle,
};
pub use godot_bevy_derive::{BevyComponents, GodotNode, bevy_app};
pub use mirror::{
    AwaitsNode, BeforeExit, Claim, Claimant, Claims, EXCLUDE_META, EndOfFirst, EventView,
    GodotAccess, GodotChildOf, GodotChildren, GodotNodeHandle, Groups, IncludeDisabled, IsA,
    IsNotA, MirrorAppExt, Mirrored, Moment, NewEntity, NodeAccessError, NodeEntityIndex, NodeRow,
    NodeTable, ProtectedNodeEntity, SceneTreeMessage, SceneTreeSet, Timeline,
};

/// What most games import.
pub mod prelude {
    pub use crate::{
        BevyApp, BevyComponents, GodotAccess, GodotBasePlugin, GodotChildOf, GodotChildren,
        GodotNode, GodotNodeHandle, GodotResourceHandle, Groups, IntoBevy, IntoGodot, IsA, IsNotA,
        MirrorAppExt, Mirrored, NodeEntityIndex, ProtectedNodeEntity, SceneTreeMessage,
        SceneTreeSet, bevy_app,
    };
}
