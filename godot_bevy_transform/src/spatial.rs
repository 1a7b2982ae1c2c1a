//! What differs between a `Node2D` and a `Node3D`.
//!
//! Position, rotation and scale are read and written one by one. Assigning a whole matrix would
//! wrap the rotation, move a mirroring to another axis and lose the skew.

use std::f64::consts::TAU;

use bevy_math::{BVec3, DQuat, EulerRot, Quat, Vec3};
use bevy_transform::prelude::*;
use godot::{
    builtin::EulerOrder,
    classes::{CharacterBody2D, CharacterBody3D},
    obj::{Bounds, bounds::DeclEngine},
    prelude::*,
};
use godot_bevy_core::{IntoBevy, IntoGodot};

use crate::{
    convert::{affine_2d, affine_3d, angle_about_z},
    link::Link,
};

/// A `Node2D` or a `Node3D`, read and placed as transform sync does it.
pub struct SpatialNode(Either);

enum Either {
    In2D(Gd<Node2D>),
    In3D(Gd<Node3D>),
}

impl SpatialNode {
    /// `None` for a node of another class.
    pub fn new(node: Gd<Node>) -> Option<Self> {
        let either = node
            .try_cast()
            .map(Either::In2D)
            .or_else(|node| node.try_cast().map(Either::In3D));
        either.ok().map(Self)
    }

    /// Whether it is a `Node3D`.
    pub fn has_depth(&self) -> bool {
        matches!(self.0, Either::In3D(_))
    }

    /// The node's position, rotation and scale.
    pub fn transform(&self) -> Transform {
        match &self.0 {
            Either::In2D(node) => Link::new(&**node).agreed(),
            Either::In3D(node) => Link::new(&**node).agreed(),
        }
    }

    /// Has `edit` change the node's transform, and writes only the parts that it changed. Returns
    /// the transform before, and after.
    pub fn edit(&mut self, edit: impl FnOnce(&mut Transform)) -> (Transform, Transform) {
        fn edit_node<N: Spatial>(
            node: &mut N,
            edit: impl FnOnce(&mut Transform),
        ) -> (Transform, Transform) {
            let mut link = Link::new(node);
            let (before, mut after) = (link.agreed(), link.agreed());
            edit(&mut after);
            link.write(node, &after, false);
            (before, after)
        }
        match &mut self.0 {
            Either::In2D(node) => edit_node(&mut **node, edit),
            Either::In3D(node) => edit_node(&mut **node, edit),
        }
    }
}

/// Rotations are in Godot's own form: Euler angles, of which 2D has only z.
pub(crate) trait Spatial:
    Inherits<Node> + Inherits<Self> + Bounds<Declarer = DeclEngine>
{
    type Basis: Copy + PartialEq;
    type Character: Inherits<Node>;

    /// The axes that the node has. Bevy keeps the others to itself.
    const AXES: BVec3;

    /// A basis that equals none.
    const UNKNOWN: Self::Basis;

    /// The position, and something that changes whenever rotation or scale do, in one engine call.
    fn poll(node: &Self) -> (Vec3, Self::Basis);

    fn as_node(node: &mut Self) -> &mut Node;

    /// `None` outside the tree.
    fn global(node: &Self) -> Option<GlobalTransform>;

    fn position(node: &Self) -> Vec3;

    fn set_position(node: &mut Self, position: Vec3);

    fn scale(node: &Self) -> Vec3;

    fn set_scale(node: &mut Self, scale: Vec3);

    fn angles(node: &Self) -> Vec3;

    fn rotation(node: &Self, angles: Vec3) -> Quat;

    /// Returns the angles that it set, which are near `last` where there is a choice.
    fn set_rotation(node: &mut Self, rotation: Quat, last: Vec3) -> Vec3;
}

impl Spatial for Node2D {
    type Basis = [Vector2; 2];
    type Character = CharacterBody2D;

    const AXES: BVec3 = BVec3::new(true, true, false);
    const UNKNOWN: Self::Basis = [Vector2::splat(real::NAN); 2];

    #[inline]
    fn poll(node: &Self) -> (Vec3, Self::Basis) {
        let Transform2D { a, b, origin } = node.get_transform();
        (origin.into_bevy().extend(0.0), [a, b])
    }

    #[inline]
    fn position(node: &Self) -> Vec3 {
        node.get_position().into_bevy().extend(0.0)
    }

    #[inline]
    fn set_position(node: &mut Self, position: Vec3) {
        node.set_position(position.truncate().into_godot());
    }

    fn as_node(node: &mut Self) -> &mut Node {
        node
    }

    fn global(node: &Self) -> Option<GlobalTransform> {
        node.is_inside_tree()
            .then(|| affine_2d(node.get_global_transform()).into())
    }

    fn scale(node: &Self) -> Vec3 {
        node.get_scale().into_bevy().extend(1.0)
    }

    fn set_scale(node: &mut Self, scale: Vec3) {
        node.set_scale(scale.truncate().into_godot());
    }

    fn angles(node: &Self) -> Vec3 {
        Vec3::new(0.0, 0.0, node.get_rotation())
    }

    fn rotation(_: &Self, angles: Vec3) -> Quat {
        Quat::from_rotation_z(angles.z)
    }

    fn set_rotation(node: &mut Self, rotation: Quat, last: Vec3) -> Vec3 {
        let angle = angle_about_z(rotation);
        let turns = ((f64::from(last.z) - angle) / TAU).round();
        let angle = (angle + if turns.is_finite() { turns * TAU } else { 0.0 }) as f32;
        node.set_rotation(angle);
        Vec3::new(0.0, 0.0, angle)
    }
}

impl Spatial for Node3D {
    type Basis = Basis;
    type Character = CharacterBody3D;

    const AXES: BVec3 = BVec3::TRUE;
    const UNKNOWN: Basis = Basis::from_diagonal(real::NAN, real::NAN, real::NAN);

    #[inline]
    fn poll(node: &Self) -> (Vec3, Basis) {
        let Transform3D { basis, origin } = node.get_transform();
        (origin.into_bevy(), basis)
    }

    #[inline]
    fn position(node: &Self) -> Vec3 {
        node.get_position().into_bevy()
    }

    #[inline]
    fn set_position(node: &mut Self, position: Vec3) {
        node.set_position(position.into_godot());
    }

    fn as_node(node: &mut Self) -> &mut Node {
        node
    }

    fn global(node: &Self) -> Option<GlobalTransform> {
        node.is_inside_tree()
            .then(|| affine_3d(node.get_global_transform()).into())
    }

    fn scale(node: &Self) -> Vec3 {
        node.get_scale().into_bevy()
    }

    fn set_scale(node: &mut Self, scale: Vec3) {
        node.set_scale(scale.into_godot());
    }

    // Not the quaternion, which Godot cannot give or take at a scale of zero.
    fn angles(node: &Self) -> Vec3 {
        node.get_rotation().into_bevy()
    }

    fn rotation(node: &Self, angles: Vec3) -> Quat {
        let (order, axes) = euler_order(node);
        let [a, b, c] = axes.map(|axis| angles[axis]);
        Quat::from_euler(order, a, b, c)
    }

    fn set_rotation(node: &mut Self, rotation: Quat, _: Vec3) -> Vec3 {
        let (order, [first, second, third]) = euler_order(node);
        // In `f32`, the angles are coarse near a right angle.
        let (a, b, c) = DQuat::to_euler(rotation.as_dquat().normalize(), order);
        let mut angles = Vec3::ZERO;
        (angles[first], angles[second], angles[third]) = (a as f32, b as f32, c as f32);
        node.set_rotation(angles.into_godot());
        angles
    }
}

fn euler_order(node: &Node3D) -> (EulerRot, [usize; 3]) {
    match node.get_rotation_order() {
        EulerOrder::XYZ => (EulerRot::XYZ, [0, 1, 2]),
        EulerOrder::XZY => (EulerRot::XZY, [0, 2, 1]),
        EulerOrder::YXZ => (EulerRot::YXZ, [1, 0, 2]),
        EulerOrder::YZX => (EulerRot::YZX, [1, 2, 0]),
        EulerOrder::ZXY => (EulerRot::ZXY, [2, 0, 1]),
        EulerOrder::ZYX => (EulerRot::ZYX, [2, 1, 0]),
    }
}
