//! The names and numbers of 2D physics.

use godot::{
    builtin::{Transform2D as Matrix, Vector2 as Vector, real},
    classes::{
        Area2D as Area, CollisionObject2D as CollisionObject, PhysicsBody2D as Body,
        PhysicsDirectBodyState2D, PhysicsDirectSpaceState2D as SpaceState,
        PhysicsServer2D as Server, PhysicsShapeQueryParameters2D as Query,
        PhysicsTestMotionParameters2D as MotionTest, RigidBody2D as RigidBody,
        physics_server_2d as server,
    },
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

fn is_godot_physics() -> bool {
    true
}

/// How near two bodies are at most while physics reports a contact.
fn contact_margin() -> real {
    0.01
}

fn determinant(matrix: Matrix) -> real {
    matrix.determinant()
}

/// How far the body turns in a step.
fn turn(body: &PhysicsDirectBodyState2D, delta: real) -> Matrix {
    Matrix::from_angle(body.get_angular_velocity() * delta)
}
