//! The `GlobalTransform`s of entities that have no node, no `ChildOf` and no children. Crowds are
//! made of these, so they are done table by table, on all cores.

use bevy_ecs::{change_detection::Tick, prelude::*};
use bevy_math::{Affine3A, Mat3A};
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

    fn update(self, rows: Rows, nodeless: &Nodeless, anchors: &EntityMap<Anchor>) -> Vec<Entity> {
        let mut anchored = Vec::new();
        // Neighbours mostly differ only in their position.
        let (mut last_key, mut base) = (None, Base::ORIGIN);
        let (mut last_basis, mut matrix) = (Basis::of(&Transform::IDENTITY), Mat3A::IDENTITY);
        let locals = rows.locals.iter().zip(rows.local_ticks);
        let globals = rows.globals.iter_mut().zip(rows.global_ticks);
        for ((&entity, (local, &tick)), (global, global_tick)) in
            rows.entities.iter().zip(locals).zip(globals)
        {
            if !(self.span.contains(tick) || self.has_moved_parents && nodeless.has_moved(entity)) {
                continue;
            }
            let (key, basis) = (nodeless.key_of(entity), Basis::of(local));
            if key.is_none() && anchors.get(entity).is_some() {
                anchored.push(entity);
                continue;
            }
            if key != last_key || basis != last_basis {
                if key != last_key {
                    base = key.map_or(Base::ORIGIN, |it| nodeless.parents[it].base);
                }
                let local = local.with_rotation(unit(local.rotation)).compute_affine();
                (last_key, last_basis, matrix) = (key, basis, base.apply(local).matrix3);
            }
            let placed = Affine3A {
                matrix3: matrix,
                translation: base.apply_to_point(local.translation.into()),
            };
            (*global, *global_tick) = (placed.into(), self.now);
        }
        anchored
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
