//! The names and numbers of 2D physics.

use bevy_math::{Affine3A, Vec3A};
use godot::{
    classes::{
        Area2D as AreaNode, CollisionObject2D as CollisionObject,
        PhysicsDirectSpaceState2D as SpaceState, PhysicsServer2D as Server,
        PhysicsShapeQueryParameters2D as Query, RectangleShape2D as BoxShape,
    },
    prelude::*,
};
use godot_bevy_collisions::space_2d as space;
use godot_bevy_core::IntoGodot;

use super::shapes::flatten;

#[path = "scenery.rs"]
pub(super) mod scenery;
#[path = "solids.rs"]
pub(super) mod solids;

const IS_FLAT: bool = true;
const STATIC_CLASS: &str = "StaticBody2D";
/// See [`scenery`].
const SAFE_EXTENT: f32 = 512.0;

fn affine(matrix: Transform2D) -> Affine3A {
    flatten(super::affine_2d(matrix))
}

fn vector(vector: Vec3A) -> Vector2 {
    vector.truncate().into_godot()
}

fn matrix(affine: Affine3A) -> Transform2D {
    Transform2D::from_cols(
        vector(affine.x_axis),
        vector(affine.y_axis),
        vector(affine.translation),
    )
}
