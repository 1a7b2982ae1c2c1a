//! What differs between a `Node2D`, a `Control` and a `Node3D`.
//!
//! Position, rotation and scale are read and written one by one. Assigning a whole matrix would
//! wrap the rotation, move a mirroring to another axis and lose the skew.

use std::f64::consts::TAU;

use bevy_math::{BVec3, DQuat, EulerRot, Mat3, Quat, Vec3};
use bevy_transform::prelude::*;
use godot::{
    builtin::EulerOrder,
    classes::Control,
    obj::{Bounds, bounds::DeclEngine},
    prelude::*,
};
use godot_bevy_core::{IntoBevy, IntoGodot};

use crate::{
    convert::{affine_2d, affine_3d, angle_about_z, unit},
    matrices::Distortion,
};

/// Rotations are in Godot's own form: Euler angles, of which 2D has only z.
pub(crate) trait Spatial:
    Inherits<Node> + Inherits<Self> + Bounds<Declarer = DeclEngine>
{
    type Basis: Copy + PartialEq;

    /// The axes that the node has. Bevy keeps the others to itself.
    const AXES: BVec3;

    /// A basis that equals none.
    const UNKNOWN: Self::Basis;

    /// Whether a node's entity gets a `Transform` without asking for one.
    const GETS_TRANSFORM: bool = true;

    /// The position, and something that changes whenever rotation or scale do.
    fn poll(node: &Self) -> (Vec3, Self::Basis);

    /// What the node's matrix has beyond its position, rotation and scale.
    fn distortion(
        node: &Self,
        basis: Self::Basis,
        rotation: Quat,
        scale: Vec3,
    ) -> Option<Distortion>;

    fn as_node(node: &mut Self) -> &mut Node;

    /// `None` outside the tree.
    fn global(node: &Self) -> Option<GlobalTransform>;

    fn is_top_level(node: &Self) -> bool;

    /// Cameras and lights drop the scale from their global transform.
    fn is_unscaled(_: &Self) -> bool {
        false
    }

    fn set_position(node: &mut Self, position: Vec3);

    fn scale(node: &Self) -> Vec3;

    fn set_scale(node: &mut Self, scale: Vec3);

    fn angles(node: &Self) -> Vec3;

    fn rotation(node: &Self, angles: Vec3) -> Quat;

    /// Returns the angles that it set, which are near `last` where there is a choice.
    fn set_rotation(node: &mut Self, rotation: Quat, last: Vec3) -> Vec3;
}

/// The methods that a `Node2D` and a `Control` have under the same names.
macro_rules! canvas_item {
    () => {
        const AXES: BVec3 = BVec3::new(true, true, false);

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

        fn is_top_level(node: &Self) -> bool {
            node.is_set_as_top_level()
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
            let angle = nearest_angle(rotation, last.z);
            node.set_rotation(angle);
            Vec3::new(0.0, 0.0, angle)
        }
    };
}

impl Spatial for Node2D {
    type Basis = [Vector2; 2];

    const UNKNOWN: Self::Basis = [Vector2::splat(real::NAN); 2];

    canvas_item!();

    #[inline]
    fn poll(node: &Self) -> (Vec3, Self::Basis) {
        let Transform2D { a, b, origin } = node.get_transform();
        (origin.into_bevy().extend(0.0), [a, b])
    }

    fn distortion(node: &Self, [a, b]: Self::Basis, _: Quat, _: Vec3) -> Option<Distortion> {
        let [a, b] = [a, b].map(|it| it.into_bevy().extend(0.0));
        (!is_perpendicular(a, b)).then(|| {
            let (sin, cos) = node.get_skew().sin_cos();
            Distortion {
                skew: Mat3::from_cols(Vec3::X, Vec3::new(-sin, cos, 0.0), Vec3::Z),
                offset: Vec3::ZERO,
            }
        })
    }
}

impl Spatial for Control {
    /// The third is how far turning and scaling about the pivot has moved the origin.
    type Basis = [Vector2; 3];

    const UNKNOWN: Self::Basis = [Vector2::splat(real::NAN); 3];
    const GETS_TRANSFORM: bool = false;

    canvas_item!();

    fn poll(node: &Self) -> (Vec3, Self::Basis) {
        let (Transform2D { a, b, origin }, position) = (node.get_transform(), node.get_position());
        (position.into_bevy().extend(0.0), [a, b, origin - position])
    }

    fn distortion(_: &Self, [.., offset]: Self::Basis, _: Quat, _: Vec3) -> Option<Distortion> {
        Some(Distortion {
            skew: Mat3::IDENTITY,
            offset: offset.into_bevy().extend(0.0),
        })
    }
}

impl Spatial for Node3D {
    type Basis = Basis;

    const AXES: BVec3 = BVec3::TRUE;
    const UNKNOWN: Basis = Basis::from_diagonal(real::NAN, real::NAN, real::NAN);

    #[inline]
    fn poll(node: &Self) -> (Vec3, Basis) {
        let Transform3D { basis, origin } = node.get_transform();
        (origin.into_bevy(), basis)
    }

    fn distortion(_: &Self, basis: Basis, rotation: Quat, scale: Vec3) -> Option<Distortion> {
        let [a, b, c] = basis.to_cols().map(IntoBevy::into_bevy);
        if is_perpendicular(a, b) && is_perpendicular(b, c) && is_perpendicular(a, c) {
            return None;
        }
        let unscaled = Mat3::from_cols(a / scale.x, b / scale.y, c / scale.z);
        let skew = Mat3::from_quat(unit(rotation).inverse()) * unscaled;
        skew.is_finite().then_some(Distortion {
            skew,
            offset: Vec3::ZERO,
        })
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

    fn is_top_level(node: &Self) -> bool {
        node.is_set_as_top_level()
    }

    fn is_unscaled(node: &Self) -> bool {
        node.is_scale_disabled()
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

/// To within rounding.
fn is_perpendicular(a: Vec3, b: Vec3) -> bool {
    a.dot(b).powi(2) <= 1e-11 * a.length_squared() * b.length_squared()
}

/// The angle of `rotation` about z, with as many whole turns as bring it closest to `last`.
fn nearest_angle(rotation: Quat, last: f32) -> f32 {
    let angle = angle_about_z(rotation);
    let turns = ((f64::from(last) - angle) / TAU).round();
    (angle + if turns.is_finite() { turns * TAU } else { 0.0 }) as f32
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
