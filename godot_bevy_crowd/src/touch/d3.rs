//! The names and numbers of 3D physics.

#![allow(
    clippy::duplicate_mod,
    reason = "gdext's 2D and 3D classes share no trait"
)]

use bevy_math::{Affine3A, Vec3, Vec3A};
use godot::{
    classes::{
        Area3D as AreaNode, BoxShape3D as BoxShape, CollisionObject3D as CollisionObject,
        PhysicsDirectSpaceState3D as SpaceState, PhysicsServer3D as Server,
        PhysicsShapeQueryParameters3D as Query,
    },
    prelude::*,
};
use godot_bevy_collisions::space_3d as space;
use godot_bevy_core::IntoGodot;

use super::affine_3d as affine;

#[path = "scenery.rs"]
pub(super) mod scenery;
#[path = "solids.rs"]
pub(super) mod solids;

const IS_FLAT: bool = false;
const STATIC_CLASS: &str = "StaticBody3D";
/// See [`scenery`].
const SAFE_EXTENT: f32 = 16.0;

fn vector(vector: Vec3A) -> Vector3 {
    Vec3::from(vector).into_godot()
}

fn matrix(affine: Affine3A) -> Transform3D {
    let [a, b, c] = [affine.x_axis, affine.y_axis, affine.z_axis].map(vector);
    Transform3D::from_cols(a, b, c, vector(affine.translation))
}
