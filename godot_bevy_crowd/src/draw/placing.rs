//! Finds the entities that have changed, and writes them to their sheets.

mod history;
mod nested;
mod plain;
mod poses;

use std::mem::take;

use bevy_ecs::{
    change_detection::Tick,
    prelude::*,
    system::{SystemChangeTick, SystemParam},
};
use bevy_transform::prelude::*;
use godot_bevy_core::{GodotNodeHandle, IncludeDisabled, NodeEntityIndex, TickSpan};
use godot_bevy_transform::Teleport;

use crate::{
    ShaderData, SpriteAnimation, SpriteFrame, Tint, Visible,
    crowds::{Crowds, MayBeSeated},
};
pub(crate) use history::History;
use poses::{Looks, Placement};

type Baked<'w, 's, D, F = ()> = Query<'w, 's, D, (MayBeSeated, F, IncludeDisabled)>;
type Shape = (
    Entity,
    Ref<'static, Transform>,
    Option<Ref<'static, Visible>>,
    Option<Ref<'static, SpriteFrame>>,
    Option<Ref<'static, SpriteAnimation>>,
);
type Paint = (
    Entity,
    Option<Ref<'static, Tint>>,
    Option<Ref<'static, ShaderData>>,
);

#[derive(SystemParam)]
pub(crate) struct Placing<'w, 's> {
    crowds: NonSendMut<'w, Crowds>,
    history: NonSendMut<'w, History>,
    ticks: SystemChangeTick,
    shapes: ParamSet<
        'w,
        's,
        (
            Baked<'static, 'static, Shape>,
            Baked<'static, 'static, (Entity, &'static mut SpriteAnimation)>,
        ),
    >,
    paints: Baked<'w, 's, Paint>,
    teleported: Baked<'w, 's, Entity, (With<Teleport>, Without<GodotNodeHandle>)>,
    relatives: nested::Relatives<'w, 's>,
    index: Res<'w, NodeEntityIndex>,
}

impl Placing<'_, '_> {
    /// Makes the last moves of the entities that have a `Teleport` jumps, and returns them.
    pub(super) fn take_teleports(&mut self) -> Vec<Entity> {
        let teleported = Vec::from_iter(&self.teleported);
        self.crowds.fresh.extend(&teleported);
        (teleported.iter()).for_each(|it| _ = self.history.carried_on.remove(it));
        teleported
    }

    /// A physics step begins.
    pub(super) fn remember(&mut self) {
        self.history
            .remember(&self.shapes.p0(), self.ticks.this_run(), false);
        self.relatives.remember(&mut self.crowds);
    }

    pub(super) fn place_all(&mut self, has_new_rules: bool) {
        self.advance_animations();
        let (crowds, shapes) = (&mut *self.crowds, self.shapes.p0());
        let now = self.ticks.this_run();
        let span = self.history.begin_draw(crowds, &shapes, now);
        let (fresh, history) = (take(&mut crowds.fresh), &mut *self.history);
        let blended = if history.is_on { &fresh[..] } else { &[] };
        for (entity, transform, ..) in shapes.iter_many(blended) {
            if !history.carried_on.contains(&entity) {
                history.forget(entity, &transform);
            }
            crowds.nested.entry(entity).and_modify(|it| *it = None);
        }
        history.carried_on.clear();
        let is_due =
            |ticks: &[Tick], row: usize| ticks.get(row).is_some_and(|&it| span.contains(it));

        let tables = shapes.contiguous_iter().expect("all of it is in tables");
        for (entities, transforms, visible, frames, animations) in tables {
            let ticks = [
                transforms.changed_ticks_slice(),
                ticks_of(&visible),
                ticks_of(&frames),
                ticks_of(&animations),
            ];
            if !has_new_rules && !ticks.iter().any(|it| span.contains_any(it)) {
                continue;
            }
            let has_looks = ticks[1..].iter().any(|it| !it.is_empty());
            if !has_looks && !has_new_rules {
                let table = plain::Table {
                    entities,
                    transforms: &transforms,
                    ticks: ticks[0],
                    span,
                };
                plain::place(crowds, history, table);
                continue;
            }
            for (row, (&entity, transform)) in entities.iter().zip(transforms.iter()).enumerate() {
                if has_new_rules || ticks.iter().any(|it| is_due(it, row)) {
                    let looks = Looks {
                        visible: visible.as_ref().map(|it| it[row].0),
                        frame: frames.as_ref().map(|it| it[row].0),
                        animation: animations.as_ref().map(|it| &it[row]),
                    };
                    poses::place(crowds, entity, Placement::Own(transform, history), looks);
                }
            }
        }
        let mut listed = fresh;
        listed.extend(&crowds.restored);
        for shape in shapes.iter_many(&listed) {
            poses::place(
                crowds,
                shape.0,
                Placement::Own(&shape.1, history),
                looks_of(&shape),
            );
        }
        paint(
            crowds,
            &self.paints,
            TickSpan::of(&self.ticks),
            has_new_rules,
            &listed,
        );
        (self.relatives).place(crowds, &shapes, &self.paints, history, &self.index);
        listed.clear();
        crowds.fresh = listed;
    }

    fn advance_animations(&mut self) {
        for (entity, mut animation) in &mut self.shapes.p1() {
            if let Some(cohort) = self.crowds.cohort_of(entity)
                && let reels = cohort.kind.parts.iter().filter_map(|it| it.reel.as_ref())
                && let delta = self.crowds.stages[cohort.stage].conditions.delta
                && animation.bypass_change_detection().advance(reels, delta)
            {
                animation.set_changed();
            }
        }
    }
}

fn paint(
    crowds: &mut Crowds,
    paints: &Baked<Paint>,
    span: TickSpan,
    is_all_due: bool,
    listed: &[Entity],
) {
    for (entities, tints, data) in paints.contiguous_iter().expect("all of it is in tables") {
        let ticks = [ticks_of(&tints), ticks_of(&data)];
        if !is_all_due && !ticks.iter().any(|it| span.contains_any(it)) {
            continue;
        }
        for (row, &entity) in entities.iter().enumerate() {
            if is_all_due
                || ticks
                    .iter()
                    .any(|it| it.get(row).is_some_and(|&it| span.contains(it)))
            {
                let (tint, data) = (
                    tints.as_ref().map(|it| it[row]),
                    data.as_ref().map(|it| it[row]),
                );
                poses::paint(crowds, entity, tint, data, bevy_math::Vec4::ONE);
            }
        }
    }
    for (entity, tint, data) in paints.iter_many(listed) {
        let (tint, data) = (tint.map(|it| *it), data.map(|it| *it));
        poses::paint(crowds, entity, tint, data, bevy_math::Vec4::ONE);
    }
}

fn ticks_of<'a, C>(column: &Option<ContiguousRef<'a, C>>) -> &'a [Tick] {
    column
        .as_ref()
        .map_or(&[], ContiguousRef::changed_ticks_slice)
}

fn looks_of<'a>(
    (_, _, visible, frame, animation): &'a bevy_ecs::query::QueryItem<Shape>,
) -> Looks<'a> {
    Looks {
        visible: visible.as_ref().map(|it| it.0),
        frame: frame.as_ref().map(|it| it.0),
        animation: animation.as_deref(),
    }
}
