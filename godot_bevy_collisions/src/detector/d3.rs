//! The names and numbers of 3D physics.

#![allow(
    clippy::duplicate_mod,
    reason = "gdext's 2D and 3D classes share no trait"
)]

use std::sync::LazyLock;

use godot::{
    builtin::{Transform3D as Matrix, Vector3 as Vector},
    classes::{
        Area3D as Area, CollisionObject3D as CollisionObject, PhysicsBody3D as Body,
        PhysicsDirectBodyState3D, PhysicsDirectSpaceState3D as SpaceState,
        PhysicsServer3D as Server, PhysicsShapeQueryParameters3D as Query,
        PhysicsTestMotionParameters3D as MotionTest, ProjectSettings, RigidBody3D as RigidBody,
        physics_server_3d as server,
    },
    prelude::*,
};

#[path = "area.rs"]
pub(super) mod area;
#[path = "kinematic.rs"]
pub(super) mod kinematic;
#[path = "rigid.rs"]
pub(super) mod rigid;
#[path = "space.rs"]
pub mod space;
#[path = "survey.rs"]
mod survey;

/// How far apart Jolt still reports a contact, if it is the engine. Both need a restart to change.
static JOLT_MARGIN: LazyLock<Option<real>> = LazyLock::new(|| {
    let setting = |name| ProjectSettings::singleton().get_setting_with_override(name);
    (setting("physics/3d/physics_engine").to_string() == "Jolt Physics")
        .then(|| setting("physics/jolt_physics_3d/simulation/speculative_contact_distance").to())
});

fn is_godot_physics() -> bool {
    JOLT_MARGIN.is_none()
}

/// How near two bodies are at most while physics reports a contact.
fn contact_margin() -> real {
    JOLT_MARGIN.unwrap_or(0.001)
}

fn determinant(matrix: Matrix) -> real {
    matrix.basis.determinant()
}

/// How far the body turns in a step.
fn turn(body: &PhysicsDirectBodyState3D, delta: real) -> Matrix {
    let turn = body.get_angular_velocity() * delta;
    (turn.try_normalized().filter(|it| it.is_normalized())).map_or(Matrix::IDENTITY, |axis| {
        Matrix::IDENTITY.rotated(axis, turn.length())
    })
}
