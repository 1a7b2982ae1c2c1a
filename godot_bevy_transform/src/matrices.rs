//! The pieces that a `GlobalTransform` is multiplied from.

use bevy_math::{Affine3A, Mat3, Mat3A, Quat, Vec3, Vec3A, Vec4};
use bevy_transform::prelude::*;

/// What a node's matrix has beyond a `Transform`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Distortion {
    /// Applies between the scale and the rotation.
    pub skew: Mat3,
    pub offset: Vec3,
}

/// A parent's global transform. Most entities are under a level that stands at the origin.
#[derive(Clone, Copy)]
pub(crate) struct Base {
    global: Affine3A,
    pub is_origin: bool,
}

impl Base {
    pub const ORIGIN: Self = Self {
        global: Affine3A::IDENTITY,
        is_origin: true,
    };

    #[inline]
    pub fn new(global: &GlobalTransform) -> Self {
        Self {
            global: global.affine(),
            is_origin: global.translation_vec3a() == Vec3A::ZERO
                && global.affine().matrix3 == Mat3A::IDENTITY,
        }
    }

    /// A NaN that stays is no move.
    pub fn is_at(&self, global: &GlobalTransform) -> bool {
        self.global == global.affine() || (self.global.is_nan() && global.affine().is_nan())
    }

    #[inline(always)]
    pub fn apply_to_point(&self, local: Vec3A) -> Vec3A {
        self.global.transform_point3a(local)
    }

    #[inline]
    pub fn apply(&self, local: Affine3A) -> Affine3A {
        if self.is_origin {
            local
        } else {
            self.global * local
        }
    }
}

/// The rotation and the scale of a `Transform`, to compare them quickly.
#[derive(Debug, Clone, Copy)]
pub struct Basis(Vec4, Vec4);

impl Basis {
    /// Those of `transform`.
    #[inline(always)]
    pub fn of(transform: &Transform) -> Self {
        Self::new(transform.rotation, transform.scale)
    }

    /// From its parts.
    #[inline(always)]
    pub fn new(rotation: Quat, scale: Vec3) -> Self {
        Self(rotation.into(), scale.extend(0.0))
    }
}

impl PartialEq for Basis {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (self.0.cmpeq(other.0) & self.1.cmpeq(other.1)).all()
    }
}

impl Distortion {
    pub fn apply(&self, transform: &Transform) -> Affine3A {
        let basis =
            Mat3::from_quat(transform.rotation) * self.skew * Mat3::from_diagonal(transform.scale);
        Affine3A::from_mat3_translation(basis, transform.translation + self.offset)
    }
}

/// As Godot does it: x keeps its direction.
#[cold]
pub(crate) fn orthonormalized(basis: Mat3A) -> Mat3A {
    let x = basis.x_axis.normalize_or_zero();
    let y = (basis.y_axis - x * x.dot(basis.y_axis)).normalize_or_zero();
    let z = basis.z_axis - x * x.dot(basis.z_axis) - y * y.dot(basis.z_axis);
    Mat3A::from_cols(x, y, z.normalize_or_zero())
}
