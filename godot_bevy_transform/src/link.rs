//! One node and one `Transform`: what they last agreed on, and how their edits merge.

use bevy_math::{BVec3, Quat, Vec3};
use bevy_transform::prelude::*;
use godot_bevy_core::report;

use crate::spatial::Spatial;

pub(crate) struct Link<N: Spatial> {
    position: Axes,
    scale: Axes,
    rotation: [f32; 4],
    angles: Vec3,
    /// As last polled, or `UNKNOWN` after a write. While it stays, so do the rotation and scale.
    basis: N::Basis,
    is_reported: bool,
}

impl<N: Spatial> Link<N> {
    pub fn new(node: &N) -> Self {
        let ((position, basis), angles) = (N::poll(node), N::angles(node));
        Self {
            position: Axes::new(position),
            scale: Axes::new(N::scale(node)),
            rotation: N::rotation(node, angles).to_array(),
            angles,
            basis,
            is_reported: false,
        }
    }

    pub fn agreed(&self) -> Transform {
        Transform {
            translation: self.position.bevy,
            rotation: Quat::from_array(self.rotation),
            scale: self.scale.bevy,
        }
    }

    #[inline]
    pub fn has_bevy_edit(&self, transform: &Transform) -> bool {
        (self.position.edited(transform.translation) & N::AXES).any()
            || (self.scale.edited(transform.scale) & N::AXES).any()
            || self.is_turned(transform)
    }

    /// Takes back Bevy's edits.
    pub fn undo(&self, transform: &mut Transform) {
        let agreed = self.agreed();
        transform.translation = Vec3::select(N::AXES, agreed.translation, transform.translation);
        transform.scale = Vec3::select(N::AXES, agreed.scale, transform.scale);
        transform.rotation = agreed.rotation;
    }

    /// What [`read`](Self::read) needs, if the node has changed.
    #[inline]
    pub fn poll(&self, node: &N) -> Option<(Vec3, N::Basis)> {
        let (position, basis) = N::poll(node);
        (position != self.position.godot || basis != self.basis).then_some((position, basis))
    }

    /// Gives `transform` the node's edits, where it has none of its own. Returns whether it changed.
    pub fn read(
        &mut self,
        node: &N,
        (position, basis): (Vec3, N::Basis),
        transform: &mut Transform,
    ) -> bool {
        let mut has_changed = self.position.import(position, &mut transform.translation);
        if std::mem::replace(&mut self.basis, basis) != basis {
            let (scale, angles) = (N::scale(node), N::angles(node));
            let as_agreed = self.undo_resplit(node, scale, angles);
            has_changed |= self
                .scale
                .import(as_agreed.map_or(scale, |it| it.0), &mut transform.scale);
            let rotation = match as_agreed {
                Some((_, rotation)) => {
                    Some(rotation).filter(|it| !is_same_rotation(*it, self.agreed().rotation))
                }
                None => differs(angles, self.angles)
                    .any()
                    .then(|| N::rotation(node, angles)),
            };
            if let Some(rotation) = rotation
                && !self.is_turned(transform)
            {
                transform.rotation = rotation;
                has_changed |= self.is_turned(transform);
                (self.rotation, self.angles) = (rotation.to_array(), angles);
            }
        }
        has_changed
    }

    /// Writes the parts that Bevy has edited. If `merges`, their other axes stay as the node has
    /// them now.
    #[inline]
    pub fn write(&mut self, node: &mut N, transform: &Transform, merges: bool) {
        if self.scale.godot.min_element() < 0.0
            && (self.scale.edited(transform.scale).any() || self.is_turned(transform))
            && let (scale, angles) = (N::scale(node), N::angles(node))
            && let Some((scale, rotation)) = self.undo_resplit(node, scale, angles)
        {
            N::set_scale(node, scale);
            self.angles = N::set_rotation(node, rotation, self.angles);
        }
        let position = self
            .position
            .export(transform.translation, N::AXES, merges, || N::position(node));
        if let Some(position) = position {
            N::set_position(node, position);
        }
        if let Some(scale) = self
            .scale
            .export(transform.scale, N::AXES, merges, || N::scale(node))
        {
            N::set_scale(node, scale);
            self.basis = N::UNKNOWN;
            // Godot replaces a 2D scale of zero, which must not look like an edit.
            let is_tiny = scale.abs().cmplt(Vec3::splat(1e-4));
            if is_tiny.any() {
                self.scale.godot = Vec3::select(is_tiny, N::scale(node), self.scale.godot);
            }
        }
        let is_rotation = transform.rotation.length_squared().is_normal();
        if self.is_turned(transform) {
            self.rotation = transform.rotation.to_array();
            if is_rotation {
                self.basis = N::UNKNOWN;
                self.angles = N::set_rotation(node, transform.rotation, self.angles);
            }
        }
        if !(is_rotation && transform.translation.is_finite() && transform.scale.is_finite()) {
            self.report(node, transform);
        }
    }

    /// Puts the node back where it was last read or written.
    pub fn restore(&mut self, node: &mut N) {
        N::set_position(node, self.position.godot);
        N::set_scale(node, self.scale.godot);
        let rotation = N::rotation(node, self.angles);
        self.angles = N::set_rotation(node, rotation, self.angles);
    }

    /// Makes whatever position Bevy has an edit.
    pub fn forget_position(&mut self) {
        self.position.bevy = Vec3::NAN;
    }

    /// Assigning a matrix, as `move_and_slide` does, makes Godot split it anew: two scales may
    /// change sign, with a half turn to make up for it. If so, this gives the scale and rotation
    /// with the signs that were agreed.
    fn undo_resplit(&self, node: &N, scale: Vec3, angles: Vec3) -> Option<(Vec3, Quat)> {
        let flipped = (scale * self.scale.godot).cmplt(Vec3::ZERO);
        if flipped.bitmask().count_ones() != 2 {
            return None;
        }
        let half_turn = Quat::from_vec4(Vec3::select(flipped, Vec3::ZERO, Vec3::ONE).extend(0.0));
        let (rotation, agreed) = (N::rotation(node, angles), self.agreed().rotation);
        let turned = rotation * half_turn;
        (turned.dot(agreed).abs() > rotation.dot(agreed).abs())
            .then(|| (Vec3::select(flipped, -scale, scale), turned))
    }

    #[inline]
    fn is_turned(&self, transform: &Transform) -> bool {
        transform.rotation.to_array().map(f32::to_bits) != self.rotation.map(f32::to_bits)
    }

    #[cold]
    fn report(&mut self, node: &mut N, transform: &Transform) {
        if !std::mem::replace(&mut self.is_reported, true) {
            report::error(format_args!(
                "the Transform of {} has a value that is not finite, which is not sent to Godot; \
                 look for a division by zero, or a zero vector that was normalised: {transform:?}",
                report::describe_node(N::as_node(node))
            ));
        }
    }
}

/// A position or a scale, as each side had it when they last agreed.
struct Axes {
    bevy: Vec3,
    godot: Vec3,
}

impl Axes {
    fn new(value: Vec3) -> Self {
        Self {
            bevy: value,
            godot: value,
        }
    }

    #[inline]
    fn edited(&self, bevy: Vec3) -> BVec3 {
        differs(bevy, self.bevy)
    }

    fn import(&mut self, godot: Vec3, bevy: &mut Vec3) -> bool {
        let imported = differs(godot, self.godot) & !self.edited(*bevy);
        let before = std::mem::replace(bevy, Vec3::select(imported, godot, *bevy));
        self.godot = Vec3::select(imported, godot, self.godot);
        self.bevy = Vec3::select(imported, godot, self.bevy);
        differs(before, *bevy).any()
    }

    /// What to write to the node, if anything.
    #[inline]
    fn export(
        &mut self,
        bevy: Vec3,
        axes: BVec3,
        merges: bool,
        current: impl FnOnce() -> Vec3,
    ) -> Option<Vec3> {
        let sent = self.edited(bevy) & bevy.is_finite_mask() & axes;
        self.bevy = bevy;
        if !sent.any() {
            return None;
        }
        self.godot = Vec3::select(sent, bevy, self.godot);
        Some(if merges && sent != axes {
            Vec3::select(sent, bevy, current())
        } else {
            self.godot
        })
    }
}

/// To within the rounding of a split.
fn is_same_rotation(a: Quat, b: Quat) -> bool {
    a.abs_diff_eq(b, 1e-6) || a.abs_diff_eq(-b, 1e-6)
}

/// A NaN that stays is no difference.
#[inline]
fn differs(a: Vec3, b: Vec3) -> BVec3 {
    a.cmpne(b) & !(a.is_nan_mask() & b.is_nan_mask())
}
