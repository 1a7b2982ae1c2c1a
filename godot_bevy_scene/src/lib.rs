//! Spawns Godot scenes from systems, and changes the current one.
//!
//! ```
//! # use bevy_app::prelude::*;
//! # use bevy_ecs::prelude::*;
//! # use bevy_math::Vec2;
//! use godot_bevy_scene::prelude::*;
//!
//! #[derive(Component)]
//! struct Health(i32);
//!
//! fn summon_boss(mut commands: Commands) {
//!     let scene = GodotScene::from_path("res://ogre.tscn");
//!     commands
//!         .spawn((scene.at(Vec2::new(400.0, 80.0)), Health(500)))
//!         .observe(|ready: On<SceneReady>| println!("{} has arrived", ready.entity));
//! }
//!
//! App::new().add_plugins(GodotScenePlugin).add_systems(Startup, summon_boss);
//! ```

mod changes;
mod current;
mod early;
mod library;
mod parents;
mod placement;
mod request;
mod serving;
mod spawning;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use godot_bevy_core::{EndOfFirst, GodotBasePlugin, SceneTreeSet};
use godot_bevy_transform::ChildOfFollowsNodePlugin;

pub use changes::Position;
pub use current::{CurrentSceneReady, SceneCommandsExt};
pub use library::{GodotScenes, SceneSource};
pub use request::GodotScene;

/// For a feature that spawns scenes in another form than nodes.
#[doc(hidden)]
pub mod forms {
    pub use crate::{
        changes::Patches,
        library::Library,
        parents::Parent,
        request::{
            Request, Requests, SceneRequest, changes_of, explicit_parent_of, patch_transform,
        },
        serving::{fail, serve},
    };

    /// Our systems in `SceneTreeSet::BeforeBatch` and `AfterBatch`.
    #[derive(bevy_ecs::prelude::SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
    pub enum SpawnSet {
        Instantiate,
        Announce,
    }
}

/// What most games import.
pub mod prelude {
    pub use crate::{
        CurrentSceneReady, GodotScene, GodotScenePlugin, GodotScenes, SceneCommandsExt,
        SceneFailed, SceneReady,
    };
}

/// Instantiates each new [`GodotScene`] inside `SceneTreeSet::Apply`, so that it is mirrored before
/// any system sees its nodes.
#[derive(Debug, Default)]
pub struct GodotScenePlugin;

impl Plugin for GodotScenePlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins((GodotBasePlugin, ChildOfFollowsNodePlugin))
            .init_resource::<placement::Names>()
            .init_resource::<request::Requests<GodotScene>>()
            .init_resource::<spawning::Instantiated>()
            .init_non_send::<library::Library>()
            .init_non_send::<early::EarlyRoots>()
            .add_observer(early::on_first_child)
            .add_systems(
                First,
                spawning::instantiate
                    .in_set(forms::SpawnSet::Instantiate)
                    .in_set(SceneTreeSet::BeforeBatch),
            )
            .add_systems(
                First,
                spawning::announce
                    .in_set(forms::SpawnSet::Announce)
                    .in_set(SceneTreeSet::AfterBatch),
            )
            .add_systems(EndOfFirst, current::announce.after(SceneTreeSet::Dismiss));
    }
}

/// The entity is now the root of its [`GodotScene`], whose nodes are all mirrored and whose
/// carriers are attached.
#[derive(EntityEvent, Debug, Clone, PartialEq, Eq)]
pub struct SceneReady {
    /// The entity that was spawned.
    pub entity: Entity,
}

/// The entity's [`GodotScene`] could not be spawned, and has been removed. The error is logged too.
#[derive(EntityEvent, Debug, Clone, PartialEq, Eq)]
pub struct SceneFailed {
    /// The entity, which is left for the game to despawn or to give another scene.
    pub entity: Entity,
    /// What went wrong.
    pub error: SceneError,
}

/// Why a scene could not be loaded or spawned.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SceneError {
    /// Nothing is at the path.
    #[error("there is no such resource; check the path, and that the export includes it")]
    NotFound,
    /// Godot could not load or instantiate it.
    #[error("the scene is empty or damaged; open it in the editor to see why")]
    Damaged,
    /// The resource is of another class, which this names.
    #[error("it is a {0}, not a PackedScene")]
    NotAScene(String),
    /// The parent no longer exists.
    #[error("its parent was freed")]
    ParentFreed,
    /// The scene of the entity's `ChildOf` parent could not be spawned.
    #[error("its parent's scene could not be spawned")]
    ParentFailed,
    /// The game's code freed the root before it was in the tree.
    #[error("its root was freed before it entered the tree")]
    RootFreed,
    /// The scene's root can get no entity.
    #[error("its root would get no entity: it is a carrier, or excluded, or outside the tree")]
    NotMirrored,
    /// An entity has one node.
    #[error("the entity already has a node; to add a child, spawn a new entity `with_parent`")]
    HasNode,
    /// A scene that was to be baked has something that only a node can do.
    #[error("it cannot be baked, because {node} {reason}")]
    CannotBake {
        /// The node's class, and its path from the scene's root.
        node: String,
        /// What is wrong with it, and the remedy.
        reason: String,
    },
    /// There is no engine, as under `cargo test`.
    #[error("Godot is not running")]
    NoEngine,
}
