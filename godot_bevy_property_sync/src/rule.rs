//! The rule for one live field. It knows nothing of nodes or entities.

use std::any::Any;

use bevy_math::{Quat, Vec2, Vec3, Vec4};
use godot::builtin::{Color, Quaternion, Vector2, Vector3, Vector4};

/// The Bevy value and the raw Godot value on which the two sides last agreed.
///
/// Before they have agreed on any, Bevy's value counts as an edit.
pub struct Snapshot<B, G>(Option<(B, G)>);

/// What came of looking at Godot's side.
#[derive(Debug, PartialEq)]
pub enum Import<B> {
    Nothing,
    /// Godot has an edit, but so has Bevy.
    Blocked,
    Value(B),
}

impl<B, G> Default for Snapshot<B, G> {
    fn default() -> Self {
        Self(None)
    }
}

impl<B: Clone + PartialEq + 'static, G: Clone + PartialEq + 'static> Snapshot<B, G> {
    pub fn agreed(bevy: &B, godot: &G) -> Self {
        Self(Some((bevy.clone(), godot.clone())))
    }

    #[inline]
    pub fn has_bevy_edit(&self, bevy: &B) -> bool {
        self.0
            .as_ref()
            .is_none_or(|(agreed, _)| !same(agreed, bevy))
    }

    #[inline]
    pub fn has_godot_edit(&self, godot: &G) -> bool {
        self.0
            .as_ref()
            .is_some_and(|(_, agreed)| !same(agreed, godot))
    }

    /// Decides what Bevy's field becomes. An edit that `convert` fails on is not tried again.
    #[inline]
    pub fn import(
        &mut self,
        bevy: &B,
        godot: &G,
        convert: impl FnOnce(G) -> Option<B>,
    ) -> Import<B> {
        if !self.has_godot_edit(godot) {
            return Import::Nothing;
        }
        if self.has_bevy_edit(bevy) {
            return Import::Blocked;
        }
        let changed = convert(godot.clone()).filter(|new| !same(new, bevy));
        *self = Self::agreed(changed.as_ref().unwrap_or(bevy), godot);
        changed.map_or(Import::Nothing, Import::Value)
    }

    /// Decides what Godot's property becomes. An edit that `convert` fails on is not tried again.
    #[inline]
    pub fn publish(
        &mut self,
        bevy: &B,
        godot: impl FnOnce() -> G,
        convert: impl FnOnce(B) -> Option<G>,
    ) -> Option<G> {
        if !self.has_bevy_edit(bevy) {
            return None;
        }
        let published = convert(bevy.clone());
        // After a failure, an edit of Godot's must still look like one.
        let last_seen = self.0.take().map(|(_, agreed)| agreed);
        self.0 = Some((
            bevy.clone(),
            published.clone().or(last_seen).unwrap_or_else(godot),
        ));
        published
    }
}

/// Equality, but by bits for floats: a NaN that stays is no change, and a zero that flips is one.
#[inline]
fn same<T: PartialEq + 'static>(a: &T, b: &T) -> bool {
    // The compiler resolves each of these casts.
    macro_rules! by_bits {
        ($($ty:ty: $parts:expr),*) => {$(
            if let (Some(&a), Some(&b)) = ((a as &dyn Any).downcast_ref::<$ty>(), (b as &dyn Any).downcast_ref()) {
                let bits = |value: $ty| $parts(value).map(|part| part.to_bits());
                return bits(a) == bits(b);
            }
        )*};
    }
    by_bits!(
        f32: |it: f32| [it],
        f64: |it: f64| [it],
        Vec2: <[f32; 2]>::from,
        Vec3: <[f32; 3]>::from,
        Vec4: <[f32; 4]>::from,
        Quat: <[f32; 4]>::from,
        Vector2: |it: Vector2| [it.x, it.y],
        Vector3: |it: Vector3| [it.x, it.y, it.z],
        Vector4: |it: Vector4| [it.x, it.y, it.z, it.w],
        Quaternion: |it: Quaternion| [it.x, it.y, it.z, it.w],
        Color: |it: Color| [it.r, it.g, it.b, it.a]
    );
    a == b
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn floats_compare_by_bits_also_inside_vectors() {
        assert!(same(&f32::NAN, &f32::NAN));
        assert!(!same(&0.0_f64, &-0.0));
        assert!(same(&Vec2::new(f32::NAN, 1.0), &Vec2::new(f32::NAN, 1.0)));
        assert!(!same(
            &Vector2::new(f32::NAN, 1.0),
            &Vector2::new(f32::NAN, 2.0)
        ));
    }

    #[test]
    fn a_failed_conversion_is_not_repeated_and_loses_no_edit_of_the_other_side() {
        let mut snapshot = Snapshot::agreed(&1, &1);
        assert_eq!(snapshot.publish(&2, || 7, |_| None), None);
        assert!(!snapshot.has_bevy_edit(&2));
        assert_eq!(snapshot.import(&2, &7, Some), Import::Value(7));
        assert_eq!(snapshot.import(&7, &8, |_| None), Import::Nothing);
        assert!(!snapshot.has_godot_edit(&8));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn one_exchange_settles_any_pair_of_edits(start: f32, bevy_edit: Option<f32>, godot_edit: Option<f32>) {
            let (inbound, outbound) = (|it: f32| Some(it.round()), |it: f32| Some(it / 3.0));
            let mut snapshot = Snapshot::agreed(&start, &start);
            let (mut bevy, mut godot) = (bevy_edit.unwrap_or(start), godot_edit.unwrap_or(start));
            let expected = match (same(&bevy, &start), same(&godot, &start)) {
                (false, _) => (bevy, bevy / 3.0),
                (true, false) => (godot.round(), godot),
                (true, true) => (start, start),
            };

            if let Import::Value(value) = snapshot.import(&bevy, &godot, inbound) {
                bevy = value;
            }
            godot = snapshot.publish(&bevy, || godot, outbound).unwrap_or(godot);

            prop_assert_eq!((bevy, godot), expected);
            prop_assert_eq!(snapshot.import(&bevy, &godot, inbound), Import::Nothing);
            prop_assert_eq!(snapshot.publish(&bevy, || godot, outbound), None);
        }
    }
}
