//! The `GlobalTransform`s of entities that have no node, no `ChildOf` and no children. Crowds are
//! made of these, so they are done table by table, on all cores.

use bevy_ecs::{change_detection::Tick, prelude::*};
use bevy_math::{Affine3A, Mat3A, Vec3A};
use bevy_tasks::ComputeTaskPool;
use bevy_transform::prelude::*;
use godot_bevy_core::{EntityMap, GodotNodeHandle, TickSpan};

use super::{All, IsLeaf};
use crate::{
    anchors::{Anchor, Anchors, Nodeless},
    convert::unit,
    matrices::{Base, Basis},
};

/// Fewer than this are done before another thread has woken.
const ROWS_PER_TASK: usize = 16_384;

pub(super) type Loose<'w, 's> = All<
    'w,
    's,
    (
        Entity,
        Ref<'static, Transform>,
        &'static mut GlobalTransform,
    ),
    (IsLeaf, Without<GodotNodeHandle>, Without<ChildOf>),
>;

#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub span: TickSpan,
    pub now: Tick,
    pub has_moved_parents: bool,
}

struct Rows<'a> {
    entities: &'a [Entity],
    locals: &'a [Transform],
    local_ticks: &'a [Tick],
    globals: &'a mut [GlobalTransform],
    global_ticks: &'a mut [Tick],
}

impl Pass {
    /// Those that wait for a node, or have just lost it, are left to be done as `anchored`.
    pub fn run(self, query: &mut Loose, anchors: &Anchors, anchored: &mut Vec<Entity>) {
        let (nodeless, anchors) = (&anchors.nodeless, &anchors.anchors);
        let tables = query.contiguous_iter_mut().expect("all of it is in tables");
        for (entities, locals, globals) in tables {
            let local_ticks = locals.changed_ticks_slice();
            if !self.has_moved_parents && !self.span.contains_any(local_ticks) {
                continue;
            }
            let (globals, mut ticks) = ContiguousMut::bypass_change_detection_split(globals);
            let mut rows = Rows {
                entities,
                locals: locals.into_inner(),
                local_ticks,
                globals,
                global_ticks: ticks.changed_mut(),
            };
            match ComputeTaskPool::try_get().filter(|_| entities.len() >= 2 * ROWS_PER_TASK) {
                None => anchored.extend(self.update(rows, nodeless, anchors)),
                Some(pool) => {
                    let left = pool.scope(|scope| {
                        while let Some(rows) = rows.split_off() {
                            scope.spawn(async move { self.update(rows, nodeless, anchors) });
                        }
                    });
                    anchored.extend(left.into_iter().flatten());
                }
            }
        }
    }

    fn update(
        self,
        mut rows: Rows,
        nodeless: &Nodeless,
        anchors: &EntityMap<Anchor>,
    ) -> Vec<Entity> {
        let (mut anchored, mut row) = (Vec::new(), 0);
        while let Some(&entity) = rows.entities.get(row) {
            let (local, tick) = (&rows.locals[row], rows.local_ticks[row]);
            row += 1;
            if !(self.span.contains(tick) || self.has_moved_parents && nodeless.has_moved(entity)) {
                continue;
            }
            let key = nodeless.key_of(entity);
            if key.is_none() && anchors.get(entity).is_some() {
                anchored.push(entity);
                continue;
            }
            let (base, basis) = (
                key.map_or(&Base::ORIGIN, |it| &nodeless.parents[it].base),
                Basis::of(local),
            );
            let global = base.apply(Affine3A::from_scale_rotation_translation(
                local.scale,
                unit(local.rotation),
                local.translation,
            ));
            (rows.globals[row - 1], rows.global_ticks[row - 1]) = (global.into(), self.now);
            if let Some(key) = key
                && rows
                    .locals
                    .get(row)
                    .is_some_and(|it| Basis::of(it) == basis)
            {
                let is_sibling = nodeless.has_key(key);
                let is_alike = |entity, local: &_| is_sibling(entity) && Basis::of(local) == basis;
                row += match base.is_origin {
                    true => self.repeat(&mut rows, row, is_alike, global.matrix3, |it| it),
                    false => self.repeat(&mut rows, row, is_alike, global.matrix3, |it| {
                        base.apply_to_point(it)
                    }),
                };
            }
        }
        anchored
    }

    /// Neighbours mostly differ only in their position. Gives `matrix3` to the changed rows from
    /// `first` on that are alike, and returns how many there were.
    #[inline(never)]
    fn repeat(
        self,
        rows: &mut Rows,
        first: usize,
        is_alike: impl Fn(Entity, &Transform) -> bool,
        matrix3: Mat3A,
        place: impl Fn(Vec3A) -> Vec3A,
    ) -> usize {
        let end = rows.entities.len();
        let (entities, locals) = (&rows.entities[..end], &rows.locals[..end]);
        let (ticks, globals) = (&rows.local_ticks[..end], &mut rows.globals[..end]);
        let mut row = first;
        while row < end && self.span.contains(ticks[row]) && is_alike(entities[row], &locals[row]) {
            let translation = place(locals[row].translation.into());
            globals[row] = Affine3A {
                matrix3,
                translation,
            }
            .into();
            row += 1;
        }
        rows.global_ticks[first..row].fill(self.now);
        row - first
    }
}

impl<'a> Rows<'a> {
    fn split_off(&mut self) -> Option<Rows<'a>> {
        let count = Some(self.entities.len().min(ROWS_PER_TASK)).filter(|&it| it > 0)?;
        Some(Rows {
            entities: self.entities.split_off(..count)?,
            locals: self.locals.split_off(..count)?,
            local_ticks: self.local_ticks.split_off(..count)?,
            globals: self.globals.split_off_mut(..count)?,
            global_ticks: self.global_ticks.split_off_mut(..count)?,
        })
    }
}
