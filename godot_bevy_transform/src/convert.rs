//! Whole transforms, between the two libraries.

use bevy_math::{Affine3A, DMat3, DQuat, DVec3, Mat3, Quat, Vec2, Vec3, Vec4};
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{IntoBevy, IntoGodot};

/// Converts Bevy's `Transform` from and to Godot's matrices. A `Transform` cannot hold skew.
pub trait TransformExt: Sized {
    /// A transform in the plane z = 0. As in Godot, mirroring shows as a negative y scale.
    fn from_godot_2d(transform: Transform2D) -> Self;

    /// As in Godot, mirroring shows as three negative scales. Any scale will do, zero too.
    fn from_godot_3d(transform: Transform3D) -> Self;

    /// Leaves out z, and all rotation but that about z.
    fn to_godot_2d(&self) -> Transform2D;

    /// The same transform.
    fn to_godot_3d(&self) -> Transform3D;
}

impl TransformExt for Transform {
    fn from_godot_2d(transform: Transform2D) -> Self {
        let (x, y) = (
            transform.a.into_bevy().as_dvec2(),
            transform.b.into_bevy().as_dvec2(),
        );
        let mirror = if x.perp_dot(y) < 0.0 { -1.0 } else { 1.0 };
        let heading = if x.length() > 0.0 { x } else { -y.perp() };
        Self {
            translation: transform.origin.into_bevy().extend(0.0),
            rotation: DQuat::from_rotation_z(heading.to_angle()).as_quat(),
            scale: DVec3::new(x.length(), y.length() * mirror, 1.0).as_vec3(),
        }
    }

    fn from_godot_3d(transform: Transform3D) -> Self {
        let basis = Mat3::from(affine_3d(transform).matrix3).as_dmat3();
        let mirror = if basis.determinant() < 0.0 { -1.0 } else { 1.0 };
        let axes = [basis.x_axis, basis.y_axis, basis.z_axis];
        Self {
            translation: transform.origin.into_bevy(),
            rotation: rotation_of(axes.map(|axis| axis * mirror)),
            scale: DVec3::from(axes.map(|axis| axis.length() * mirror)).as_vec3(),
        }
    }

    fn to_godot_2d(&self) -> Transform2D {
        let x = Vec2::from_angle(angle_about_z(self.rotation) as f32);
        let columns = [
            x * self.scale.x,
            x.perp() * self.scale.y,
            self.translation.truncate(),
        ];
        let [a, b, origin] = columns.map(IntoGodot::into_godot);
        Transform2D::from_cols(a, b, origin)
    }

    fn to_godot_3d(&self) -> Transform3D {
        let columns = self.compute_affine().to_cols_array_2d();
        let [a, b, c, origin] = columns.map(|column| Vec3::from(column).into_godot());
        Transform3D::from_cols(a, b, c, origin)
    }
}

/// The matrix of a 2D node, in the plane z = 0.
pub fn affine_2d(Transform2D { a, b, origin }: Transform2D) -> Affine3A {
    let [a, b, origin] = [a, b, origin].map(|column| column.into_bevy().extend(0.0));
    Affine3A::from_mat3_translation(Mat3::from_cols(a, b, Vec3::Z), origin)
}

/// The matrix of a 3D node.
pub fn affine_3d(Transform3D { basis, origin }: Transform3D) -> Affine3A {
    let [a, b, c] = basis.to_cols().map(IntoBevy::into_bevy);
    Affine3A::from_mat3_translation(Mat3::from_cols(a, b, c), origin.into_bevy())
}

/// The rotation that a node is given for `rotation`. Many small turns make a quaternion drift, and
/// a debug build of glam panics on that.
#[inline]
pub(crate) fn unit(rotation: Quat) -> Quat {
    match is_unit(rotation) {
        true => rotation,
        false => Quat::from_vec4(Vec4::from(rotation).normalize_or(Vec4::W)),
    }
}

#[inline]
pub(crate) fn is_unit(rotation: Quat) -> bool {
    (rotation.length_squared() - 1.0).abs() < 1e-5
}

/// The direction in which `rotation` points the x axis, seen from z.
pub(crate) fn angle_about_z(rotation: Quat) -> f64 {
    (rotation.as_dquat().normalize() * DVec3::X)
        .truncate()
        .to_angle()
}

/// The rotation that follows the longest axes. An axis of no length is made up from the others.
fn rotation_of(axes: [DVec3; 3]) -> Quat {
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| axes[b].length().total_cmp(&axes[a].length()));
    let [first, second, third] = order;
    let Some(leader) = axes[first].try_normalize() else {
        return Quat::IDENTITY;
    };
    let mut unit = [leader; 3];
    let follower = axes[second].reject_from_normalized(leader).try_normalize();
    unit[second] = follower.unwrap_or_else(|| leader.any_orthonormal_vector());
    unit[third] = unit[(third + 1) % 3].cross(unit[(third + 2) % 3]);
    DQuat::from_mat3(&DMat3::from_cols(unit[0], unit[1], unit[2])).as_quat()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn transform() -> impl Strategy<Value = Transform> {
        let scale =
            || prop_oneof![4 => -50.0..50.0_f32, 1 => Just(0.0), 1 => Just(1e-20), 1 => Just(0.01)];
        let (place, turn) = (|| -1e4..1e4_f32, || -7.0..7.0_f32);
        (
            [place(), place(), place()],
            [turn(), turn(), turn()],
            [scale(), scale(), scale()],
        )
            .prop_map(|(translation, axis, scale)| Transform {
                translation: translation.into(),
                rotation: Quat::from_scaled_axis(axis.into()),
                scale: scale.into(),
            })
    }

    fn is_close(a: Affine3A, b: Affine3A) -> bool {
        let columns = |it: Affine3A| {
            it.to_cols_array_2d()
                .map(|column| Vec3::from(column).as_dvec3())
        };
        columns(a)
            .into_iter()
            .zip(columns(b))
            .all(|(a, b)| a.distance(b) <= 1e-5 * a.length())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn vectors_and_quaternions_keep_their_parts(parts: [f32; 4]) {
            let [x, y, z, w] = parts;
            let (vector, quaternion) = (Vec4::from(parts), Quat::from_array(parts));
            prop_assert_eq!(vector.truncate().into_godot(), Vector3::new(x, y, z));
            prop_assert_eq!(quaternion.into_godot(), Quaternion::new(x, y, z, w));
            prop_assert_eq!(Vec2::new(x, y).into_godot().into_bevy(), Vec2::new(x, y));
            prop_assert_eq!(vector.truncate().into_godot().into_bevy(), vector.truncate());
            prop_assert_eq!(vector.into_godot().into_bevy(), vector);
            prop_assert_eq!(quaternion.into_godot().into_bevy(), quaternion);
        }

        #[test]
        fn a_3d_transform_comes_back_as_the_same_matrix(original in transform()) {
            let back = Transform::from_godot_3d(original.to_godot_3d());
            prop_assert!(back.rotation.is_normalized());
            prop_assert!(is_close(back.compute_affine(), original.compute_affine()), "{back:?}");
        }

        #[test]
        fn godot_moves_a_point_as_bevy_does(original in transform(), point in [-9.0..9.0_f32, -9.0..9.0, -9.0..9.0]) {
            let moved = original.to_godot_3d() * Vec3::from(point).into_godot();
            prop_assert!(moved.into_bevy().distance(original * Vec3::from(point)) < 0.01);
        }

        #[test]
        fn a_2d_transform_comes_back_as_the_same_matrix(any in transform(), angle in -7.0..7.0_f32) {
            let (translation, scale) = (any.translation.with_z(0.0), any.scale.with_z(1.0));
            let original = Transform { translation, rotation: Quat::from_rotation_z(angle), scale };
            let in_godot = original.to_godot_2d();
            prop_assert!(is_close(affine_2d(in_godot), original.compute_affine()));
            prop_assert!(is_close(Transform::from_godot_2d(in_godot).compute_affine(), affine_2d(in_godot)));
        }
    }
}
