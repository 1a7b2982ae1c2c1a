//! What a `Transform` becomes when both sides have edited it. It knows nothing of nodes.

use bevy_math::{BVec3, Quat, Vec3};
use bevy_transform::prelude::*;

use crate::convert::unit;

/// What to do where both sides have edited one axis. A rotation counts as one axis.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Merge {
    BevyWins,
    /// Bevy's edit is a step, which goes on from where Godot has put the node. If both have set
    /// the same value, that is no step.
    Step,
    /// Both are steps.
    Sum,
    /// The node has another parent. Bevy's edit moves it as it would have under the old one.
    Rebase,
}

impl Merge {
    /// `bevy` and `godot` are what each side has made of `before`.
    pub fn apply(self, before: &Transform, bevy: &Transform, godot: &Transform) -> Transform {
        let is_turned = |it: &Transform| !same_bits(it.rotation, before.rotation);
        let mut merged = Transform {
            translation: self.axes(before.translation, bevy.translation, godot.translation),
            rotation: [godot, bevy][usize::from(is_turned(bevy))].rotation,
            scale: self.axes(before.scale, bevy.scale, godot.scale),
        };
        if self == Self::Rebase {
            let rebased = rebase(before, bevy, godot);
            keep_if_finite(&mut merged.translation, rebased.translation);
            keep_if_finite(&mut merged.scale, rebased.scale);
            if is_turned(bevy) && rebased.rotation.is_finite() {
                merged.rotation = rebased.rotation;
            }
        } else if self != Self::BevyWins
            && is_turned(bevy)
            && is_turned(godot)
            && !is_same_rotation(bevy.rotation, godot.rotation)
        {
            merged.rotation = godot.rotation * unit(before.rotation).inverse() * bevy.rotation;
        }
        merged
    }

    fn axes(self, before: Vec3, bevy: Vec3, godot: Vec3) -> Vec3 {
        let edited = differs(bevy, before);
        let sum = godot + (bevy - before);
        let adds = match self {
            Self::BevyWins => BVec3::FALSE,
            Self::Step => differs(godot, bevy),
            Self::Sum | Self::Rebase => BVec3::TRUE,
        };
        let adds = adds & differs(godot, before) & sum.is_finite_mask();
        Vec3::select(edited, Vec3::select(adds, sum, bevy), godot)
    }
}

/// Makes Bevy's edit in the node's own frame, which a reparent keeps. Where a scale is zero, the
/// result is not finite.
fn rebase(before: &Transform, bevy: &Transform, godot: &Transform) -> Transform {
    let stretch = godot.scale / before.scale;
    let is_same_frame = same_bits(godot.rotation, before.rotation) && stretch == Vec3::ONE;
    if is_same_frame {
        // The sum is right, and has no rounding.
        return bevy.with_translation(Vec3::NAN).with_scale(Vec3::NAN);
    }
    let unturn = unit(before.rotation).inverse();
    let step = unturn * (bevy.translation - before.translation);
    let turn = unturn * bevy.rotation;
    // A mirror reverses the turns about the axes that lie in it.
    let signs = stretch.signum() * stretch.element_product().signum();
    Transform {
        translation: godot.translation + unit(godot.rotation) * (stretch * step),
        rotation: godot.rotation * Quat::from_vec4((turn.xyz() * signs).extend(turn.w)),
        scale: Vec3::select(
            differs(bevy.scale, before.scale),
            bevy.scale * stretch,
            godot.scale,
        ),
    }
}

fn keep_if_finite(value: &mut Vec3, candidate: Vec3) {
    if candidate.is_finite() {
        *value = candidate;
    }
}

/// To within the rounding of a split.
pub(crate) fn is_same_rotation(a: Quat, b: Quat) -> bool {
    a.abs_diff_eq(b, 1e-6) || a.abs_diff_eq(-b, 1e-6)
}

#[inline]
pub(crate) fn same_bits(a: Quat, b: Quat) -> bool {
    a.to_array().map(f32::to_bits) == b.to_array().map(f32::to_bits)
}

/// A NaN that stays is no difference.
#[inline]
pub(crate) fn differs(a: Vec3, b: Vec3) -> BVec3 {
    a.cmpne(b) & !(a.is_nan_mask() & b.is_nan_mask())
}

pub(crate) fn is_same(a: &Transform, b: &Transform) -> bool {
    !(differs(a.translation, b.translation) | differs(a.scale, b.scale)).any()
        && same_bits(a.rotation, b.rotation)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn transform() -> impl Strategy<Value = Transform> {
        let vector = |limit: f32| [-limit..limit, -limit..limit, -limit..limit];
        (vector(100.0), vector(3.0), 0.5..2.0_f32).prop_map(|(place, axis, scale)| Transform {
            translation: place.into(),
            rotation: Quat::from_scaled_axis(axis.into()),
            scale: Vec3::splat(scale),
        })
    }

    #[test]
    fn crossed_edits_of_one_axis_follow_the_rule_and_other_axes_merge() {
        let at = Transform::from_xyz;
        let merged = |rule: Merge| {
            let merged = rule.apply(&at(1.0, 1.0, 1.0), &at(2.0, 5.0, 1.0), &at(300.0, 5.0, 7.0));
            merged.translation.to_array()
        };
        assert_eq!(merged(Merge::BevyWins), [2.0, 5.0, 7.0]);
        assert_eq!(merged(Merge::Step), [301.0, 5.0, 7.0]);
        assert_eq!(merged(Merge::Sum), [301.0, 9.0, 7.0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_edit_of_one_side_alone_is_kept_exactly(before in transform(), edited in transform()) {
            for rule in [Merge::BevyWins, Merge::Step, Merge::Sum, Merge::Rebase] {
                prop_assert_eq!(rule.apply(&before, &edited, &before), edited);
                prop_assert_eq!(rule.apply(&before, &before, &edited), edited);
            }
        }

        #[test]
        fn an_edit_that_crosses_a_reparent_ends_where_it_would_have(
            before in transform(),
            edited in transform(),
            mut parent in transform(),
            is_mirrored: bool,
        ) {
            parent.scale *= if is_mirrored { -1.0 } else { 1.0 };
            let under = |it: Transform| parent.compute_affine().inverse() * it.compute_affine();
            let godot = Transform::from_matrix(under(before).into());
            let merged = Merge::Rebase.apply(&before, &edited, &godot);
            prop_assert!(merged.compute_affine().abs_diff_eq(under(edited), 0.01));
        }
    }
}
