//! One node and one `Transform`: what they last agreed on.

use bevy_math::{BVec3, Quat, Vec3};
use bevy_transform::prelude::*;
use godot_bevy_core::report;

use crate::{
    convert::unit,
    matrices::Distortion,
    merge::{differs, is_same_rotation, same_bits},
    spatial::Spatial,
};

pub(crate) struct Link<N: Spatial> {
    position: Axes,
    scale: Axes,
    /// Not a `Quat`, whose alignment would pad each row.
    rotation: [f32; 4],
    angles: Vec3,
    /// As last polled, or `UNKNOWN` after a write. While it stays, so do the rotation and scale.
    basis: N::Basis,
    pub distortion: Option<Box<Distortion>>,
    /// Whether `angles` are half a turn from `rotation`: see [`Self::undo_resplit`].
    is_resplit: bool,
    is_reported: bool,
    is_tilt_reported: bool,
}

impl<N: Spatial> Link<N> {
    pub fn new(node: &N) -> Self {
        let (position, basis) = N::poll(node);
        let (scale, angles) = (N::scale(node), N::angles(node));
        let rotation = N::rotation(node, angles);
        Self {
            position: Axes::new(position),
            scale: Axes::new(scale),
            rotation: rotation.to_array(),
            angles,
            basis,
            distortion: N::distortion(node, basis, rotation, scale).map(Box::new),
            is_resplit: false,
            is_reported: false,
            is_tilt_reported: false,
        }
    }

    /// Makes every difference from the node, as it is now, an edit of Bevy's.
    pub fn start_afresh(&mut self, node: &N) {
        *self = Self {
            is_reported: self.is_reported,
            is_tilt_reported: self.is_tilt_reported,
            ..Self::new(node)
        };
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
        self.has_bevy_move(transform)
            || (self.scale.edited(transform.scale) & N::AXES).any()
            || self.is_turned(transform)
    }

    #[inline]
    pub fn has_bevy_move(&self, transform: &Transform) -> bool {
        (self.position.edited(transform.translation) & N::AXES).any()
    }

    /// Whether nothing but the position has an edit, and all of that is finite and can be written.
    #[inline]
    pub fn is_only_moved(&self, transform: &Transform) -> bool {
        let position = Vec3::select(N::AXES, transform.translation, self.position.bevy);
        position != self.position.bevy
            && transform.scale == self.scale.bevy
            && !self.is_turned(transform)
            && transform.translation.element_sum().is_finite()
    }

    #[inline]
    pub fn write_move(&mut self, node: &mut N, position: Vec3) {
        self.position.bevy = position;
        self.position.godot = Vec3::select(N::AXES, position, self.position.godot);
        N::set_position(node, position);
    }

    /// Takes back Bevy's edits.
    pub fn undo(&self, transform: &mut Transform) {
        let agreed = self.agreed();
        transform.translation = Vec3::select(N::AXES, agreed.translation, transform.translation);
        transform.scale = Vec3::select(N::AXES, agreed.scale, transform.scale);
        transform.rotation = agreed.rotation;
    }

    /// What [`read`](Self::read) needs, if the node may have changed.
    #[inline]
    pub fn poll(&self, node: &N) -> Option<(Vec3, N::Basis)> {
        let (position, basis) = N::poll(node);
        (position != self.position.godot || basis != self.basis).then_some((position, basis))
    }

    /// Takes the node's edits into what is agreed.
    pub fn read(&mut self, node: &N, (position, basis): (Vec3, N::Basis)) {
        self.position.import(position);
        if std::mem::replace(&mut self.basis, basis) == basis {
            return;
        }
        let (scale, angles) = (N::scale(node), N::angles(node));
        let agreed = self.agreed().rotation;
        let as_agreed = self.undo_resplit(node, scale, angles);
        let was_resplit = std::mem::replace(&mut self.is_resplit, as_agreed.is_some());
        let (scale, rotation) = match as_agreed {
            Some((scale, rotation)) if is_same_rotation(rotation, agreed) => (scale, None),
            Some((scale, rotation)) => (scale, Some(rotation)),
            None if was_resplit || differs(angles, self.angles).any() => {
                (scale, Some(N::rotation(node, angles)))
            }
            None => (scale, None),
        };
        self.scale.import(scale);
        if let Some(rotation) = rotation {
            (self.rotation, self.angles) = (rotation.to_array(), angles);
        }
        let rotation = rotation.unwrap_or(agreed);
        self.distortion = N::distortion(node, basis, rotation, scale).map(Box::new);
    }

    /// Writes the parts that Bevy has edited.
    pub fn write(&mut self, node: &mut N, transform: &Transform) {
        if let Some(position) = self.position.export(transform.translation, N::AXES) {
            N::set_position(node, position);
        }
        if self.scale.edited(transform.scale).any() || self.is_turned(transform) {
            self.write_basis(node, transform);
        }
        if !transform.translation.is_finite() {
            self.report(node, transform);
        }
    }

    fn write_basis(&mut self, node: &mut N, transform: &Transform) {
        if self.scale.godot.min_element() < 0.0
            && let (scale, angles) = (N::scale(node), N::angles(node))
            && let Some((scale, rotation)) = self.undo_resplit(node, scale, angles)
        {
            N::set_scale(node, scale);
            self.angles = N::set_rotation(node, rotation, self.angles);
            self.is_resplit = false;
        }
        if let Some(scale) = self.scale.export(transform.scale, N::AXES) {
            N::set_scale(node, scale);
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
                self.angles = N::set_rotation(node, transform.rotation, self.angles);
                if !N::AXES.z && unit(transform.rotation).xyz().truncate().length() > 1e-3 {
                    self.report_tilt(node);
                }
            }
        }
        self.basis = N::UNKNOWN;
        if self.distortion.is_some() {
            let (basis, rotation) = (N::poll(node).1, N::rotation(node, N::angles(node)));
            self.distortion = N::distortion(node, basis, rotation, N::scale(node)).map(Box::new);
        }
        if !(is_rotation && transform.scale.is_finite()) {
            self.report(node, transform);
        }
    }

    /// Puts the node back where it was last read or written.
    pub fn restore(&mut self, node: &mut N) {
        N::set_position(node, self.position.godot);
        N::set_scale(node, self.scale.godot);
        let rotation = self.agreed().rotation;
        if rotation.length_squared().is_normal() {
            self.angles = N::set_rotation(node, rotation, self.angles);
        }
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
        !same_bits(transform.rotation, Quat::from_array(self.rotation))
    }

    #[cold]
    fn report_tilt(&mut self, node: &mut N) {
        if !std::mem::replace(&mut self.is_tilt_reported, true) {
            report::warn_in_series("tilt", || {
                format!(
                    "{} is 2D, so only the part of its rotation about z is shown; use `rotate_z`, and \
                 flip it with `scale.x = -1.0`",
                    report::describe_node(N::as_node(node))
                )
            });
        }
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

    fn import(&mut self, godot: Vec3) {
        self.bevy = Vec3::select(differs(godot, self.godot), godot, self.bevy);
        self.godot = godot;
    }

    /// What to write to the node, if anything.
    #[inline]
    fn export(&mut self, bevy: Vec3, axes: BVec3) -> Option<Vec3> {
        let sent = self.edited(bevy) & bevy.is_finite_mask() & axes;
        self.bevy = bevy;
        self.godot = Vec3::select(sent, bevy, self.godot);
        sent.any().then_some(self.godot)
    }
}
