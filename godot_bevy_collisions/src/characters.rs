//! Driving a `CharacterBody2D` or a `CharacterBody3D` from a system.

use bevy_ecs::{prelude::*, system::SystemParam};
use bevy_math::{Vec2, Vec3};
use godot::{
    classes::{CharacterBody2D, CharacterBody3D, PhysicsServer2D, PhysicsServer3D},
    prelude::*,
};
use godot_bevy_core::{
    GodotAccess, GodotNodeHandle, IncludeDisabled, IntoBevy, IntoGodot, NodeAccessError,
    NodeEntityIndex, report,
};

use crate::slides::{Slide, Slides};

/// A system parameter that moves character bodies. It keeps its system on the main thread.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use bevy_math::Vec2;
/// # use godot_bevy_collisions::prelude::*;
/// # #[derive(Component)]
/// # struct Hopper;
/// fn hop(hopper: Single<Entity, With<Hopper>>, bodies: CharacterBodies) -> Result {
///     let last = bodies.motion::<Vec2>(*hopper)?;
///     let fall = if last.is_on_floor { -400.0 } else { last.velocity.y + 16.0 };
///     let now = bodies.slide(*hopper, Vec2::new(100.0, fall))?;
///     println!("touching {} things", now.contacts.len());
///     Ok(())
/// }
/// ```
///
/// Use it in `FixedUpdate`. With transform sync, `Transform` follows when the system's commands are
/// applied. If its position has an edit by then, the slide is made again from there.
#[derive(SystemParam)]
pub struct CharacterBodies<'w, 's> {
    godot: GodotAccess<'w>,
    index: Res<'w, NodeEntityIndex>,
    handles: Query<'w, 's, &'static GodotNodeHandle, IncludeDisabled>,
    slides: Deferred<'s, Slides>,
}

impl CharacterBodies<'_, '_> {
    /// Sets the body's velocity, calls its `move_and_slide`, and tells what came of it. A body
    /// that has left the tree stays where it is.
    pub fn slide<V: Velocity>(
        &self,
        entity: Entity,
        velocity: V,
    ) -> Result<Motion<V>, CharacterError> {
        let mut body = self.body::<V>(entity)?;
        let start = V::position(&body);
        if !velocity.slide(&mut body) {
            return Err(CharacterError::NotFinite(report::describe(&body)));
        }
        let motion = V::motion(&mut body, &self.index);
        let slide = Slide {
            body: body.instance_id_unchecked(),
            start,
            velocity,
            remainder: motion.velocity,
        };
        self.slides.note(entity, slide);
        Ok(motion)
    }

    /// What came of the body's last slide. `V` is `Vec2` or `Vec3`.
    pub fn motion<V: Velocity>(&self, entity: Entity) -> Result<Motion<V>, CharacterError> {
        Ok(V::motion(&mut self.body::<V>(entity)?, &self.index))
    }

    fn body<V: Velocity>(&self, entity: Entity) -> Result<Gd<V::Body>, CharacterError> {
        let handle = self
            .handles
            .get(entity)
            .or(Err(CharacterError::NoNode(entity)))?;
        Ok(self.godot.get(*handle)?)
    }
}

/// The state of a character body after a slide.
#[derive(Debug, Clone, PartialEq)]
pub struct Motion<V> {
    /// What is left of the velocity.
    pub velocity: V,
    /// Whether it stands on a floor.
    pub is_on_floor: bool,
    /// Whether it has hit a wall.
    pub is_on_wall: bool,
    /// Whether it has hit a ceiling.
    pub is_on_ceiling: bool,
    /// Zero unless it is on a floor.
    pub floor_normal: V,
    /// What it has hit, in order.
    pub contacts: Vec<SlideContact<V>>,
}

/// Something that a character body has hit in a slide.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SlideContact<V> {
    /// The entity of `other_node`, if it has one.
    pub other: Option<Entity>,
    /// `None` for a body that was made directly in the physics server.
    pub other_node: Option<GodotNodeHandle>,
    /// The point of contact, in global coordinates.
    pub position: V,
    /// The normal of the surface that was hit.
    pub normal: V,
}

/// Why a character body could not be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CharacterError {
    /// The entity has no `GodotNodeHandle`.
    #[error("entity {0} has no node; filter the query with `IsA<CharacterBody2D>` or its 3D twin")]
    NoNode(Entity),
    /// Its node was freed, or is of another class.
    #[error(transparent)]
    Access(#[from] NodeAccessError),
    /// Godot would move the node, which this names, to nowhere for good.
    #[error("the velocity for {0} is not finite; look for a zero vector that was normalised")]
    NotFinite(String),
}

/// `Vec2` for a `CharacterBody2D`, or `Vec3` for a `CharacterBody3D`.
pub trait Velocity: Copy + PartialEq + Send + 'static {
    /// The class of body that it moves.
    type Body: Inherits<Node>;

    #[doc(hidden)]
    fn slide(self, body: &mut Gd<Self::Body>) -> bool;

    #[doc(hidden)]
    fn motion(body: &mut Gd<Self::Body>, index: &NodeEntityIndex) -> Motion<Self>;

    #[doc(hidden)]
    fn position(body: &Gd<Self::Body>) -> Self;

    #[doc(hidden)]
    fn set_position(self, body: &mut Gd<Self::Body>);

    #[doc(hidden)]
    fn velocity(body: &Gd<Self::Body>) -> Self;

    #[doc(hidden)]
    fn set_velocity(self, body: &mut Gd<Self::Body>);
}

macro_rules! velocity {
    ($vector:ty, $body:ty, $server:ty, |$hit:ident| $contacts:expr) => {
        impl Velocity for $vector {
            type Body = $body;

            fn slide(self, body: &mut Gd<$body>) -> bool {
                // After a change of scene, the old scene's entities stay until the next `First`.
                if self.is_finite() && body.is_inside_tree() {
                    // On its own thread, physics takes in the moves of this step only before a getter.
                    <$server>::singleton().body_get_mode(body.get_rid());
                    body.set_velocity(self.into_godot());
                    body.move_and_slide();
                }
                self.is_finite()
            }

            fn position(body: &Gd<$body>) -> Self {
                body.get_position().into_bevy()
            }

            fn set_position(self, body: &mut Gd<$body>) {
                body.set_position(self.into_godot());
            }

            fn velocity(body: &Gd<$body>) -> Self {
                body.get_velocity().into_bevy()
            }

            fn set_velocity(self, body: &mut Gd<$body>) {
                body.set_velocity(self.into_godot());
            }

            fn motion(body: &mut Gd<$body>, index: &NodeEntityIndex) -> Motion<Self> {
                let body: &mut $body = body;
                let mut contacts = Vec::new();
                for slide in 0..body.get_slide_collision_count() {
                    let Some($hit) = body.get_slide_collision(slide) else {
                        continue;
                    };
                    contacts.extend($contacts.map(|(id, position, normal)| {
                        let id = InstanceId::try_from_i64(id as i64);
                        SlideContact {
                            other: id.and_then(|id| index.get(id)),
                            other_node: id.map(GodotNodeHandle::from_instance_id),
                            position: position.into_bevy(),
                            normal: normal.into_bevy(),
                        }
                    }));
                }
                Motion {
                    velocity: body.get_velocity().into_bevy(),
                    is_on_floor: body.is_on_floor(),
                    is_on_wall: body.is_on_wall(),
                    is_on_ceiling: body.is_on_ceiling(),
                    floor_normal: body.get_floor_normal().into_bevy(),
                    contacts,
                }
            }
        }
    };
}

velocity!(Vec2, CharacterBody2D, PhysicsServer2D, |hit| {
    std::iter::once((hit.get_collider_id(), hit.get_position(), hit.get_normal()))
});

// In 3D, one slide can hit several things.
velocity!(Vec3, CharacterBody3D, PhysicsServer3D, |hit| {
    (0..hit.get_collision_count()).map(|it| {
        (
            hit.get_collider_id_ex().collision_index(it).done(),
            hit.get_position_ex().collision_index(it).done(),
            hit.get_normal_ex().collision_index(it).done(),
        )
    })
});
