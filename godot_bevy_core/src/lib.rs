#![doc = include_str!("../README.md")]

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
    entity_map::EntityMap,
    math::{IntoBevy, IntoGodot},
    profile::FrameProfile,
    report,
    resource_handle::GodotResourceHandle,
    ticks::TickSpan,
};
pub use godot_bevy_derive::{BevyComponents, GodotNode, bevy_app};
pub use mirror::{
    AwaitsNode, BeforeExit, Claim, Claimant, Claims, EXCLUDE_META, EndOfFirst, EndOfStep,
    EventView, GodotAccess, GodotChildOf, GodotChildren, GodotNodeHandle, Groups, IncludeDisabled,
    IsA, IsNotA, MirrorAppExt, Mirrored, Moment, NewEntity, NodeAccessError, NodeEntityIndex,
    NodeRow, NodeTable, ProtectedNodeEntity, SceneTreeMessage, SceneTreeSet, Template, Timeline,
    Treatment, announce_moves, write_last_edits,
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
