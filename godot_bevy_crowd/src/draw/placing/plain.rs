//! Places entities that are one still sprite or mesh, and have no component of their looks. Large
//! crowds are mostly that, so this loop looks up nothing that neighbouring rows have in common.

use bevy_ecs::{change_detection::Tick, prelude::*};
use bevy_math::{Vec2, Vec3, Vec4, Vec4Swizzles};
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
            && part.anchor == Vec2::ZERO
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
    /// Goes on from `row` for as long as it can, and returns the row that it has stopped at.
    #[inline(never)]
    fn place<const N: usize>(
        self,
        mut row: usize,
        stamps: &mut [Option<Stamp>],
        mut sheet: OpenSheet<N>,
    ) -> usize {
        let Table {
            entities,
            transforms,
            ticks,
            span,
        } = self.table;
        while let Some(&entity) = entities.get(row) {
            if !span.contains(ticks[row]) {
                row += 1;
                continue;
            }
            let Some(seat) = self.seats.get(entity.index_u32() as usize) else {
                break;
            };
            let stamp = stamps
                .get_mut(seat.cohort as usize)
                .and_then(Option::as_mut);
            let Some(stamp) = stamp.filter(|it| it.sheet == self.sheet) else {
                break;
            };
            let now = &transforms[row];
            let (position, rotation, scale) = match stamp.is_interpolated {
                true => {
                    let it = self.history.blend(entity, now);
                    (it.translation, it.rotation, it.scale)
                }
                false => (now.translation, now.rotation, now.scale),
            };
            let (rows, is_mirrored) =
                poses::multiply(poses::rows_of(Vec3::ZERO, rotation, scale), stamp.rows);
            let imprint = Imprint {
                rows,
                flip: Vec4::W * if is_mirrored { -1.0 } else { 1.0 },
                style: stamp.styles[usize::from(is_mirrored)],
            };
            if !rows.iter().sum::<Vec4>().is_finite()
                || !imprint.put(&mut sheet, seat.slot, position)
            {
                break;
            }
            stamp.is_used = true;
            *sheet.is_mixed |= imprint.style != 0;
            row += 1;

            let (cohort, basis) = (seat.cohort, Basis::new(rotation, scale));
            let next_seat = entities
                .get(row)
                .and_then(|it| self.seats.get(it.index_u32() as usize));
            if next_seat.is_some_and(|it| it.cohort == cohort)
                && Basis::of(&transforms[row]) == basis
            {
                row = match stamp.is_interpolated {
                    true => self.repeat(row, cohort, basis, imprint, &mut sheet, |entity, now| {
                        self.history.blend_position(entity, now, basis)
                    }),
                    false => self.repeat(row, cohort, basis, imprint, &mut sheet, |_, it| {
                        Some(it.translation)
                    }),
                };
            }
        }
        row
    }

    /// Neighbours mostly differ only in their position. Returns the first row that does not.
    #[inline(never)]
    fn repeat<const N: usize>(
        &self,
        mut row: usize,
        cohort: u32,
        basis: Basis,
        imprint: Imprint<N>,
        sheet: &mut OpenSheet<N>,
        position_of: impl Fn(Entity, &Transform) -> Option<Vec3>,
    ) -> usize {
        let (Table { entities, span, .. }, seats) = (self.table, self.seats);
        let (transforms, ticks) = (
            &self.table.transforms[..entities.len()],
            &self.table.ticks[..entities.len()],
        );
        let mut sheet = sheet.reborrow();
        while row < entities.len()
            && span.contains(ticks[row])
            && let Some(seat) = seats.get(entities[row].index_u32() as usize)
            && seat.cohort == cohort
            && Basis::of(&transforms[row]) == basis
            && let Some(position) = position_of(entities[row], &transforms[row])
            && imprint.put(&mut sheet, seat.slot, position)
        {
            row += 1;
        }
        row
    }
}

/// A copy that stands at the crowd's origin.
#[derive(Clone, Copy)]
struct Imprint<const N: usize> {
    rows: [Vec4; N],
    /// A mirrored mesh has its x negated.
    flip: Vec4,
    style: u16,
}

impl<const N: usize> Imprint<N> {
    /// Returns whether `position` is finite.
    #[inline(always)]
    fn put(&self, sheet: &mut OpenSheet<N>, slot: u32, position: Vec3) -> bool {
        let (position, slot) = (position.extend(0.0), slot as usize);
        if !position.is_finite() {
            return false;
        }
        let shifts = [
            if N == 3 {
                position.xxxx() * self.flip
            } else {
                position.wwwx()
            },
            position.wwwy(),
            position.wwwz(),
        ];
        sheet.rows[slot] = std::array::from_fn(|it| (self.rows[it] + shifts[it]).into());
        sheet.styles[slot] = self.style;
        if let Some(anchor) = sheet.anchors.get_mut(slot) {
            *anchor = position.xy();
        }
        true
    }
}
