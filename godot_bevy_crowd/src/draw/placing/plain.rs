//! Places entities that are one still sprite or mesh, and have no component of their looks. Large
//! crowds are mostly that, so this loop looks up nothing that neighbouring rows have in common.

use bevy_ecs::{change_detection::Tick, prelude::*};
use bevy_math::{Vec3A, Vec4, Vec4Swizzles};
use bevy_transform::prelude::*;
use godot_bevy_core::TickSpan;
use godot_bevy_transform::Basis;

use super::{
    History,
    poses::{self, Looks, Placement},
};
use crate::{
    bake::Pose,
    crowds::{Crowds, Seat},
    draw::sheet::OpenSheet,
};

#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    pub entities: &'a [Entity],
    pub transforms: &'a [Transform],
    pub ticks: &'a [Tick],
    pub span: TickSpan,
}

/// All that this loop needs of a cohort.
#[derive(Clone, Copy)]
struct Stamp {
    sheet: usize,
    rows: [Vec4; 3],
    /// In 3D, the second is for mirrored copies.
    styles: [u16; 2],
    is_interpolated: bool,
    is_used: bool,
}

pub(super) fn place(crowds: &mut Crowds, history: &History, table: Table) {
    let mut stamps = vec![None; crowds.cohorts.capacity()];
    for (key, cohort) in &crowds.cohorts {
        let rules = crowds.stages[cohort.stage].conditions.rules;
        if let [part] = &cohort.kind.parts[..]
            && let Pose {
                rows,
                style: Some(style),
                ..
            } = part.poses[part.first_pose]
            && part.reel.is_none()
            && part.anchor == bevy_math::Vec2::ZERO
            && cohort.kind.is_visible
            && !rules.snaps
        {
            let mirrored = usize::from(style) + usize::from(cohort.kind.is_3d);
            stamps[key] = Some(Stamp {
                sheet: cohort.sheet,
                rows,
                styles: [cohort.styles[usize::from(style)], cohort.styles[mirrored]],
                is_interpolated: cohort.is_interpolated(rules),
                is_used: false,
            });
        }
    }

    let mut row = 0;
    while let Some(&entity) = table.entities.get(row) {
        let stamp = crowds
            .seat_of(entity)
            .and_then(|it| stamps[it.cohort as usize].as_ref());
        let end = stamp.map(|it| it.sheet).map_or(row, |key| {
            let (sheet, seats) = (&mut crowds.sheets[key], &crowds.seats[..]);
            let stage = &crowds.stages[sheet.stage];
            let run = Run {
                table,
                seats,
                history,
                sheet: key,
            };
            match stage.is_3d {
                true => run.place::<3>(row, &mut stamps, sheet.open(false)),
                false => run.place::<2>(
                    row,
                    &mut stamps,
                    sheet.open(stage.conditions.rules.is_sorted),
                ),
            }
        });
        if end == row && table.span.contains(table.ticks[row]) {
            poses::place(
                crowds,
                entity,
                Placement::Own(&table.transforms[row], history),
                Looks::default(),
            );
        }
        row = end.max(row + 1);
    }
    for (key, stamp) in stamps.into_iter().enumerate() {
        if stamp.is_some_and(|it| it.is_used) {
            crowds.cohorts[key].is_dirty = true;
        }
    }
}

struct Run<'a> {
    table: Table<'a>,
    seats: &'a [Seat],
    history: &'a History,
    sheet: usize,
}

impl Run<'_> {
    /// Goes on from the row `first` for as long as it can, and returns the row that it has stopped at.
    #[inline(never)]
    fn place<const N: usize>(
        self,
        first: usize,
        stamps: &mut [Option<Stamp>],
        sheet: OpenSheet<N>,
    ) -> usize {
        let Table {
            entities,
            transforms,
            ticks,
            span,
        } = self.table;
        let (transforms, ticks) = (&transforms[..entities.len()], &ticks[..entities.len()]);
        let (mut cohort, mut basis) = (None, Basis::of(&Transform::IDENTITY));
        let (mut rows, mut style, mut flip, mut is_interpolated) = ([Vec4::ZERO; N], 0, 1.0, false);
        for row in first..entities.len() {
            if !span.contains(ticks[row]) {
                continue;
            }
            let (entity, mut transform) = (entities[row], &transforms[row]);
            let Some(seat) = self.seats.get(entity.index_u32() as usize) else {
                return row;
            };
            let blended;
            if cohort != Some(seat.cohort) {
                match stamps.get_mut(seat.cohort as usize) {
                    Some(Some(stamp)) if stamp.sheet == self.sheet => {
                        (stamp.is_used, is_interpolated) = (true, stamp.is_interpolated);
                    }
                    _ => return row,
                }
            }
            if is_interpolated {
                blended = self.history.blend(entity, transform);
                transform = &blended;
            }
            if cohort != Some(seat.cohort) || basis != Basis::of(transform) {
                let Some(stamp) = &stamps[seat.cohort as usize] else {
                    return row;
                };
                let unmoved = transform.with_translation(bevy_math::Vec3::ZERO);
                let is_mirrored;
                (rows, is_mirrored) = poses::multiply(
                    poses::rows_of(Placement::Own(&unmoved, self.history)),
                    stamp.rows,
                );
                (style, flip) = (
                    stamp.styles[usize::from(is_mirrored)],
                    if is_mirrored { -1.0 } else { 1.0 },
                );
                (cohort, basis) = (Some(seat.cohort), Basis::of(transform));
                *sheet.is_mixed |= style != 0;
            }
            let position = Vec4::from((Vec3A::from(transform.translation), 0.0));
            let shifts = [position.wwwx() * flip, position.wwwy(), position.wwwz()];
            let placed: [Vec4; N] = std::array::from_fn(|it| rows[it] + shifts[it]);
            let sum = placed[1..].iter().fold(placed[0], |sum, &it| sum + it);
            if (sum * 0.0).is_nan() {
                return row;
            }
            let slot = seat.slot as usize;
            (sheet.rows[slot], sheet.styles[slot]) = (placed.map(Into::into), style);
            if let Some(anchor) = sheet.anchors.get_mut(slot) {
                *anchor = position.xy();
            }
        }
        entities.len()
    }
}
