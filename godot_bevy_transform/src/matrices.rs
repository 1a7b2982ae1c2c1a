//! The pieces that a `GlobalTransform` is multiplied from.

use bevy_math::{Affine3A, Mat3, Mat3A, Vec3, Vec3A};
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

    #[inline]
    pub fn apply(&self, local: Affine3A) -> Affine3A {
        if self.is_origin {
            local
        } else {
            self.global * local
        }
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
