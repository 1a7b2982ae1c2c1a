//! Bevy's ECS inside Godot 4. Designers author scenes; programmers write gameplay as systems.
//!
//! This crate bundles the godot_bevy plugins, each behind the Cargo feature of its name, and
//! re-exports what games use of their core.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use godot_bevy::prelude::*;
//!
//! #[bevy_app]
//! fn build(app: &mut App) {
//!     app.add_plugins(GodotCorePlugins).add_systems(Update, greet);
//! }
//!
//! fn greet(nodes: Query<&Name, Added<GodotNodeHandle>>) {
//!     for name in &nodes {
//!         info!("{name} has an entity");
//!     }
//! }
//! ```

use bevy_app::{PluginGroup, PluginGroupBuilder};

#[cfg(feature = "attachable")]
pub use godot_bevy_attachable as attachable;
#[cfg(feature = "collisions")]
pub use godot_bevy_collisions as collisions;
pub use godot_bevy_core::{
    AppError, AwaitsNode, BeforeExit, BevyApp, BevyComponents, Claim, Claimant, Claims,
    EXCLUDE_META, EndOfFirst, EndOfStep, EventView, FrameProfile, GodotAccess, GodotBasePlugin,
    GodotChildOf, GodotChildren, GodotHost, GodotNode, GodotNodeHandle, GodotResourceHandle,
    Groups, IncludeDisabled, IntakeSet, IntoBevy, IntoGodot, IsA, IsNotA, MirrorAppExt, Mirrored,
    Moment, NewEntity, NodeAccessError, NodeEntityIndex, NodeRow, NodeTable, NodeWriteSet,
    ProtectedNodeEntity, SceneTreeMessage, SceneTreeSet, Template, TickSpan, Timeline, Treatment,
    announce_moves, bevy_app, has_engine, report, set_app_builder, write_last_edits,
};
// Generated code uses these.
#[doc(hidden)]
pub use godot_bevy_core::{mapping, setup};
#[cfg(feature = "crowd")]
pub use godot_bevy_crowd as crowd;
#[cfg(feature = "event_bridge")]
pub use godot_bevy_event_bridge::{self as event_bridge, send_event};
#[cfg(feature = "input")]
pub use godot_bevy_input as input;
#[cfg(feature = "inspector")]
pub use godot_bevy_inspector as inspector;
#[cfg(feature = "property_sync")]
pub use godot_bevy_property_sync as property_sync;
#[cfg(feature = "scene")]
pub use godot_bevy_scene as scene;
#[cfg(feature = "signals")]
pub use godot_bevy_signals as signals;
#[cfg(feature = "transform")]
pub use godot_bevy_transform as transform;

/// What most games import. It adds no clash to `bevy::prelude::*` and `godot::prelude::*`.
pub mod prelude {
    #[cfg(feature = "attachable")]
    pub use godot_bevy_attachable::prelude::*;
    #[cfg(feature = "collisions")]
    pub use godot_bevy_collisions::prelude::*;
    pub use godot_bevy_core::prelude::*;
    #[cfg(feature = "crowd")]
    pub use godot_bevy_crowd::prelude::*;
    #[cfg(feature = "event_bridge")]
    pub use godot_bevy_event_bridge::prelude::*;
    #[cfg(feature = "input")]
    pub use godot_bevy_input::prelude::*;
    #[cfg(feature = "inspector")]
    pub use godot_bevy_inspector::prelude::*;
    #[cfg(feature = "property_sync")]
    pub use godot_bevy_property_sync::prelude::*;
    #[cfg(feature = "scene")]
    pub use godot_bevy_scene::prelude::*;
    #[cfg(feature = "signals")]
    pub use godot_bevy_signals::prelude::*;
    #[cfg(feature = "transform")]
    pub use godot_bevy_transform::prelude::*;

    pub use crate::{GodotCorePlugins, GodotDefaultPlugins};
}

/// The core with live property sync, the event bridge and attachable components, as far as their
/// Cargo features are on.
#[derive(Debug, Default)]
pub struct GodotCorePlugins;

impl PluginGroup for GodotCorePlugins {
    fn build(self) -> PluginGroupBuilder {
        let group = PluginGroupBuilder::start::<Self>().add(GodotBasePlugin);
        #[cfg(feature = "property_sync")]
        let group = group.add(property_sync::PropertySyncPlugin);
        #[cfg(feature = "event_bridge")]
        let group = group.add(event_bridge::EventBridgePlugin);
        #[cfg(feature = "attachable")]
        let group = group.add(attachable::AttachablePlugin);
        group
    }
}

/// [`GodotCorePlugins`], and every other plugin whose Cargo feature is on.
#[derive(Debug, Default)]
pub struct GodotDefaultPlugins;

impl PluginGroup for GodotDefaultPlugins {
    fn build(self) -> PluginGroupBuilder {
        let group = PluginGroupBuilder::start::<Self>().add_group(GodotCorePlugins);
        #[cfg(feature = "signals")]
        let group = group.add(signals::GodotSignalsPlugin);
        #[cfg(feature = "transform")]
        let group = group.add(transform::TransformSyncPlugin::default());
        #[cfg(feature = "scene")]
        let group = group.add(scene::GodotScenePlugin);
        #[cfg(feature = "input")]
        let group = group.add(input::GodotInputPlugin);
        #[cfg(feature = "collisions")]
        let group = group.add(collisions::GodotCollisionsPlugin);
        #[cfg(feature = "crowd")]
        let group = group.add(crowd::GodotCrowdPlugin);
        #[cfg(feature = "inspector")]
        let group = group.add(inspector::InspectorPlugin);
        group
    }
}

/// Compiles the examples of the README, the manual and the macros. That of `extending.md` is a crate
/// of its own.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {$(
            #[doc = include_str!($path)]
            mod $name {}
        )*};
    }

    pages! {
        readme: "../README.md",
        attachable_components: "../docs/attachable-components.md",
        collisions: "../docs/collisions.md",
        crowds: "../docs/crowds.md",
        events: "../docs/events.md",
        failures: "../docs/failures.md",
        frame: "../docs/frame.md",
        getting_started: "../docs/getting-started.md",
        grammar: "../docs/grammar.md",
        input: "../docs/input.md",
        inspector: "../docs/inspector.md",
        mirror: "../docs/mirror.md",
        property_sync: "../docs/property-sync.md",
        scenes: "../docs/scenes.md",
        testing: "../docs/testing.md",
        transforms: "../docs/transforms.md",
        godot_node: "../godot_bevy_derive/src/examples/godot_node.md",
        bevy_components: "../godot_bevy_derive/src/examples/bevy_components.md",
        attachable_component: "../godot_bevy_derive/src/examples/attachable_component.md",
        bevy_app: "../godot_bevy_derive/src/examples/bevy_app.md",
        godot_test: "../godot_bevy_derive/src/examples/godot_test.md",
    }
}
