//! Tells systems what areas and rigid bodies touch, and lets them drive character bodies.
//!
//! ```
//! # use bevy_app::prelude::*;
//! # use bevy_ecs::prelude::*;
//! use godot_bevy_collisions::prelude::*;
//!
//! #[derive(Component)]
//! #[require(DetectCollisions)]
//! struct Spikes;
//!
//! #[derive(Component)]
//! struct Health(i32);
//!
//! fn prick(hit: On<CollisionStarted>, spikes: Query<&Spikes>, mut victims: Query<&mut Health>) {
//!     if spikes.contains(hit.entity)
//!         && let Some(Ok(mut health)) = hit.other.map(|other| victims.get_mut(other))
//!     {
//!         health.0 -= 1;
//!     }
//! }
//!
//! App::new().add_plugins(GodotCollisionsPlugin).add_observer(prick);
//! ```

mod characters;
mod contacts;
mod detector;
mod movers;
mod overlaps;
mod pairs;
mod reports;
mod sensor;
mod slides;
mod steps;
mod tracking;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_reflect::prelude::*;
use godot_bevy_core::{
    BeforeExit, EndOfStep, GodotBasePlugin, GodotNodeHandle, IntakeSet, MirrorAppExt,
};

pub use characters::{CharacterBodies, CharacterError, Motion, SlideContact, Velocity};
pub use contacts::{Collisions, Touched};
#[doc(hidden)]
pub use detector::{d2::space as space_2d, d3::space as space_3d};
pub use overlaps::{end_overlaps, report_overlaps};
use steps::Steps;

/// What most games import.
pub mod prelude {
    pub use crate::{
        CharacterBodies, CollisionEnded, CollisionSet, CollisionStarted, Collisions,
        DetectCollisions, FixedScenery, GodotCollisionsPlugin,
    };
}

/// Provides [`Collisions`], and triggers [`CollisionStarted`] and [`CollisionEnded`] in
/// [`CollisionSet`].
#[derive(Debug, Default)]
pub struct GodotCollisionsPlugin;

impl Plugin for GodotCollisionsPlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(GodotBasePlugin)
            .init_resource::<Collisions>()
            .configure_sets(First, CollisionSet.in_set(IntakeSet::Physics))
            .add_systems(First, tracking::deliver.in_set(CollisionSet))
            .add_systems(BeforeExit, tracking::deliver.in_set(IntakeSet::Physics))
            .configure_sets(FixedFirst, CollisionSet.in_set(IntakeSet::Physics))
            .add_systems(FixedFirst, tracking::deliver.in_set(CollisionSet));
        if let Some(steps) = app.world().get_non_send().map(Steps::new) {
            app.insert_non_send(steps)
                .add_node_table(tracking::open_sensor)
                .add_systems(EndOfStep, steps::before_physics.in_set(IntakeSet::Physics));
            detector::add_movers(app);
        }
    }
}

/// In `First` and in `FixedFirst`, so that each physics step begins with what the last has found.
///
/// The commands of the observers are applied when all events have been triggered. So a bullet that
/// is despawned for its own event is still there for its target's.
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CollisionSet;

/// Has the collisions of this entity's area or rigid body reported, in 2D or 3D.
///
/// This turns on a rigid body's `contact_monitor`. An area whose `monitoring` is off is left so,
/// with a warning.
#[derive(Component, Reflect, Debug, Default, Clone, Copy)]
#[reflect(Component, Debug, Default, Clone)]
#[component(on_add = tracking::on_add, on_remove = tracking::on_remove)]
pub struct DetectCollisions;

/// Makes a detector cheaper, if static bodies never come to it or change around it while it is at
/// rest.
///
/// Without this, an area that stands still and a body that sleeps look for such changes in every
/// step, because Godot does not. Whatever moves is detected either way.
#[derive(Component, Reflect, Debug, Default, Clone, Copy)]
#[reflect(Component, Debug, Default, Clone)]
pub struct FixedScenery;

/// An entity with [`DetectCollisions`] has begun to touch something. A [`CollisionEnded`] will follow.
#[derive(EntityEvent, Debug, Clone, Copy, PartialEq, Eq)]
pub struct CollisionStarted {
    /// The entity that detects collisions.
    pub entity: Entity,
    /// The entity that it touches, unless `other_node` is excluded from the mirror or was despawned.
    pub other: Option<Entity>,
    /// The node that it touches, unless `other` is baked.
    pub other_node: Option<GodotNodeHandle>,
}

impl CollisionStarted {
    /// A made-up collision, for testing with no engine: trigger it, or give it to
    /// [`Collisions::start`].
    pub fn between(entity: Entity, other: Entity) -> Self {
        Self {
            entity,
            other: Some(other),
            other_node: None,
        }
    }
}

/// The end of a [`CollisionStarted`], with the same fields, whatever has ended it.
#[derive(EntityEvent, Debug, Clone, Copy, PartialEq, Eq)]
pub struct CollisionEnded {
    /// The entity that detects collisions. It has gone if it was despawned, but not if only its
    /// node was freed.
    pub entity: Entity,
    /// The entity that it touched, which may have gone.
    pub other: Option<Entity>,
    /// The node that it touched, which may have been freed.
    pub other_node: Option<GodotNodeHandle>,
}
