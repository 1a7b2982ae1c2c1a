//! Works out the matrix and the colour of each of an entity's parts.

use bevy_ecs::prelude::*;
use bevy_math::{Affine3A, Mat4, Quat, Vec2, Vec3, Vec3A, Vec4, Vec4Swizzles};
use bevy_transform::prelude::*;
use godot_bevy_core::report;

use super::history::{History, unit};
use crate::{
    ShaderData, SpriteAnimation, Tint,
    bake::{Part, Pose},
    crowds::{Cohort, Crowds},
    draw::{Rules, Sheet},
};

#[derive(Clone, Copy, Default)]
pub(super) struct Looks<'a> {
    pub visible: Option<bool>,
    pub frame: Option<u32>,
    pub animation: Option<&'a SpriteAnimation>,
}

/// Where an entity is in its crowd.
#[derive(Clone, Copy)]
pub(super) enum Placement<'a> {
    Own(&'a Transform, &'a History),
    Nested(&'a Affine3A),
}

impl Cohort {
    #[inline]
    pub(super) fn is_interpolated(&self, rules: Rules) -> bool {
        rules.can_interpolate && self.kind.is_interpolated.unwrap_or(rules.interpolates)
    }
}

/// The entity's first slot, and what it takes to write there.
#[inline(always)]
fn open(crowds: &mut Crowds, entity: Entity) -> Option<(usize, &Cohort, &mut Sheet, Rules)> {
    let seat = crowds.seat_of(entity)?;
    let cohort = &mut crowds.cohorts[seat.cohort as usize];
    cohort.is_dirty = true;
    let rules = crowds.stages[cohort.stage].conditions.rules;
    Some((
        seat.slot as usize,
        cohort,
        &mut crowds.sheets[cohort.sheet],
        rules,
    ))
}

#[inline(always)]
pub(super) fn place(crowds: &mut Crowds, entity: Entity, placement: Placement, looks: Looks) {
    let Some((first, cohort, sheet, rules)) = open(crowds, entity) else {
        return;
    };
    let slots = first..first + cohort.kind.parts.len();
    if !looks.visible.unwrap_or(cohort.kind.is_visible) {
        return slots.for_each(|it| sheet.hide(it));
    }
    let is_blended = cohort.is_interpolated(rules);
    let is_finite = match cohort.kind.is_3d {
        true => put_meshes(
            sheet,
            cohort,
            slots.start,
            placement.rows(entity, is_blended),
        ),
        false => put_sprites(
            sheet,
            cohort,
            slots.start,
            placement.rows(entity, is_blended),
            looks,
            rules,
        ),
    };
    if !is_finite {
        report_not_finite(entity);
    }
}

#[inline(always)]
fn put_sprites(
    sheet: &mut Sheet,
    cohort: &Cohort,
    first: usize,
    mut root: [Vec4; 2],
    looks: Looks,
    rules: Rules,
) -> bool {
    if !(root[0] + root[1]).is_finite() {
        return false;
    }
    if rules.snaps {
        root = root.map(|row| row.with_w((row.w + 0.5).floor()));
    }
    for (slot, part) in (first..).zip(&cohort.kind.parts) {
        let pose = pose_of(part, looks);
        let Some(style) = pose.style else {
            sheet.hide(slot);
            continue;
        };
        let mut rows = pose.rows;
        if rules.snaps {
            (rows[0].w, rows[1].w) = pose.snapped.into();
        }
        sheet.put(
            slot,
            multiply(root, rows).0,
            cohort.styles[usize::from(style)],
        );
        if rules.is_sorted {
            let anchor = root.map(|row| row.xy().dot(part.anchor) + row.w);
            sheet.put_anchor(slot, Vec2::from(anchor));
        }
    }
    true
}

#[inline(always)]
fn pose_of<'a>(part: &'a Part, looks: Looks) -> &'a Pose {
    let number = match (&part.reel, looks.frame) {
        (Some(reel), held) => {
            reel.frame(looks.animation.unwrap_or(&SpriteAnimation::default()), held)
        }
        (None, Some(held)) => (held as usize).min(part.poses.len() - 1),
        (None, None) => part.first_pose,
    };
    &part.poses[number]
}

#[inline(always)]
fn put_meshes(sheet: &mut Sheet, cohort: &Cohort, first: usize, root: [Vec4; 3]) -> bool {
    if !(root[0] + root[1] + root[2]).is_finite() {
        return false;
    }
    for (slot, part) in (first..).zip(&cohort.kind.parts) {
        let Pose { rows, style, .. } = part.poses[0];
        let (rows, is_mirrored) = multiply(root, rows);
        let style = usize::from(style.unwrap_or_default()) + usize::from(is_mirrored);
        sheet.put(slot, rows, cohort.styles[style]);
    }
    true
}

/// The rows of a part in its crowd, and whether it is a mirrored mesh. Those are then mirrored back,
/// for a batch that mirrors them again.
#[inline(always)]
pub(super) fn multiply<const N: usize>(root: [Vec4; N], [x, y, z]: [Vec4; 3]) -> ([Vec4; N], bool) {
    let mut rows = root;
    for row in &mut rows {
        let flat = row.xxxx() * x + row.yyyy() * y + *row * Vec4::W;
        *row = if N == 3 { flat + row.zzzz() * z } else { flat };
    }
    let axis = |number: usize| Vec3A::from_vec4(rows[number]);
    let is_mirrored = N == 3 && axis(0).cross(axis(1)).dot(axis(N - 1)) < 0.0;
    if is_mirrored {
        rows[0] = -rows[0];
    }
    (rows, is_mirrored)
}

impl Placement<'_> {
    /// The matrix of the root, by rows: two in 2D, and three in 3D.
    #[inline(always)]
    fn rows<const N: usize>(self, entity: Entity, is_blended: bool) -> [Vec4; N] {
        match self {
            Self::Own(now, history) if is_blended => {
                let it = history.blend(entity, now);
                rows_of(it.translation, it.rotation, it.scale)
            }
            Self::Own(it, _) => rows_of(it.translation, it.rotation, it.scale),
            Self::Nested(matrix) => rows_of_matrix(*matrix),
        }
    }
}

/// It takes the parts of a `Transform`, because reading those from a fresh copy stalls the processor.
#[inline(always)]
pub(super) fn rows_of<const N: usize>(
    position: Vec3,
    mut rotation: Quat,
    scale: Vec3,
) -> [Vec4; N] {
    if N == 3 {
        if !rotation.is_finite() {
            return [Vec4::NAN; N];
        }
        if (rotation.length_squared() - 1.0).abs() > 1e-5 {
            rotation = unit(rotation).unwrap_or_default();
        }
        return rows_of_matrix(Affine3A::from_scale_rotation_translation(
            scale, rotation, position,
        ));
    }
    // As a `Node2D` shows it: turned to where the rotation points the x axis, seen from z.
    let [x, y, z, w] = rotation.to_array();
    let mut heading = Vec2::new(w * w + x * x - y * y - z * z, 2.0 * (x * y + z * w));
    if (heading.length_squared() - 1.0).abs() > 1e-5 {
        heading = heading.normalize_or(Vec2::X);
    }
    let rows = [
        Vec4::new(heading.x * scale.x, -heading.y * scale.y, 0.0, position.x),
        Vec4::new(heading.y * scale.x, heading.x * scale.y, 0.0, position.y),
    ];
    std::array::from_fn(|it| rows[it])
}

#[inline(always)]
fn rows_of_matrix<const N: usize>(matrix: Affine3A) -> [Vec4; N] {
    let rows = Mat4::from(matrix).transpose();
    std::array::from_fn(|it| rows.col(it))
}

#[cold]
fn report_not_finite(entity: Entity) {
    report::warn_in_series("a baked entity is not finite", || {
        format!(
            "the Transform of the baked entity {entity} has a value that is not finite, so it is drawn \
             where it last was; look for a division by zero, or a zero vector that was normalised"
        )
    });
}

/// Has a y-sorted parent sort all of the entity's parts by `anchor`.
pub(super) fn sort_at(crowds: &mut Crowds, entity: Entity, anchor: Vec2) {
    if let Some((first, cohort, sheet, _)) = open(crowds, entity) {
        (first..first + cohort.kind.parts.len()).for_each(|it| sheet.put_anchor(it, anchor));
    }
}

/// `inherited` is the tint of the entity's ancestors.
#[inline]
pub(super) fn paint(
    crowds: &mut Crowds,
    entity: Entity,
    tint: Option<Tint>,
    data: Option<ShaderData>,
    inherited: Vec4,
) {
    let Some((first, cohort, sheet, rules)) = open(crowds, entity) else {
        return;
    };
    let (tint, data) = (
        tint.map_or(cohort.kind.modulate, |it| it.0),
        data.unwrap_or_default(),
    );
    for (slot, part) in (first..).zip(&cohort.kind.parts) {
        sheet.paint(slot, inherited * tint * part.color, data.0, rules.is_linear);
    }
}
