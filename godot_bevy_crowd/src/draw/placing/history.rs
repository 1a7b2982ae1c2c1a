//! Physics interpolation: where each entity was as the last physics step began.

use bevy_ecs::{change_detection::Tick, entity::EntityHashSet, prelude::*};
use bevy_math::{Quat, Vec3, Vec3A, Vec4};
use bevy_transform::prelude::*;
use godot::{classes::Engine, prelude::*};
use godot_bevy_core::TickSpan;
use godot_bevy_transform::Basis;

use super::{Baked, Shape};
use crate::crowds::Crowds;

#[derive(Default)]
pub(crate) struct History {
    /// By entity index. It is empty while no crowd is interpolated.
    previous: Vec<Transform>,
    pub(super) is_on: bool,
    /// Entities that are new to their crowd, but were drawn before.
    pub(super) carried_on: EntityHashSet,
    /// The step for which `previous` is, and when it began.
    step: u64,
    remembered: Tick,
    /// What has changed after this is not drawn where it will stay.
    settled: Tick,
    /// How far this frame is between the two steps.
    pub fraction: f32,
}

impl History {
    pub fn is_due(&self) -> bool {
        self.is_on && self.step != Engine::singleton().get_physics_frames()
    }

    pub(super) fn remember(&mut self, shapes: &Baked<Shape>, now: Tick, is_all_due: bool) {
        let span = TickSpan::new(std::mem::replace(&mut self.remembered, now), now);
        self.step = Engine::singleton().get_physics_frames();
        for (entities, transforms, ..) in shapes.contiguous_iter().expect("all of it is in tables")
        {
            if is_all_due || span.contains_any(transforms.changed_ticks_slice()) {
                (entities.iter().zip(transforms)).for_each(|(&entity, it)| self.forget(entity, it));
            }
        }
    }

    /// The entity is about to be baked, at the start of a physics step, and has been moving as a node.
    pub fn carry_on(&mut self, entity: Entity, transform: &Transform) {
        self.store(entity, transform);
        self.keep(entity);
    }

    /// The entity has a new seat under the same parent, and glides on.
    pub fn keep(&mut self, entity: Entity) {
        self.carried_on.insert(entity);
    }

    /// The entity has been at `transform` all along.
    #[inline]
    pub fn forget(&mut self, entity: Entity, transform: &Transform) {
        if self.is_on {
            self.store(entity, transform);
        }
    }

    #[inline]
    fn store(&mut self, entity: Entity, transform: &Transform) {
        let index = entity.index_u32() as usize;
        if index >= self.previous.len() {
            self.previous.resize(index + 1, Transform::IDENTITY);
        }
        self.previous[index] = *transform;
    }

    /// Returns the span of the changes that this frame has to draw.
    pub(super) fn begin_draw(
        &mut self,
        crowds: &Crowds,
        shapes: &Baked<Shape>,
        now: Tick,
    ) -> TickSpan {
        let is_on = (crowds.stages.iter()).any(|(_, it)| it.conditions.rules.can_interpolate);
        let was_on = std::mem::replace(&mut self.is_on, is_on);
        match (was_on, is_on) {
            (false, true) => {
                let carried_on = self
                    .carried_on
                    .iter()
                    .filter_map(|&it| Some((it, *self.previous.get(it.index_u32() as usize)?)));
                let carried_on = Vec::from_iter(carried_on);
                self.remember(shapes, now, true);
                carried_on
                    .iter()
                    .for_each(|(entity, it)| self.store(*entity, it));
            }
            (_, false) => self.previous = Vec::new(),
            (true, true) => {}
        }
        if is_on {
            self.fraction = Engine::singleton().get_physics_interpolation_fraction() as f32;
        }
        let settled = if is_on { self.remembered } else { now };
        TickSpan::new(std::mem::replace(&mut self.settled, settled), now)
    }

    /// The position of [`blend`](Self::blend), unless the entity had another `basis`.
    #[inline(always)]
    pub fn blend_position(&self, entity: Entity, now: &Transform, basis: Basis) -> Option<Vec3> {
        let before = self.previous.get(entity.index_u32() as usize)?;
        let position = Vec3A::from(before.translation).lerp(now.translation.into(), self.fraction);
        (Basis::of(before) == basis).then(|| position.into())
    }

    /// As Godot blends a node: a flip is a jump.
    #[inline(always)]
    pub fn blend(&self, entity: Entity, now: &Transform) -> Transform {
        let before = (self.previous.get(entity.index_u32() as usize))
            .filter(|it| it.translation.is_finite());
        let (before, mut rotation, mut scale) = (before.unwrap_or(now), now.rotation, now.scale);
        if Basis::of(before) != Basis::of(now)
            && (before.scale * scale).cmpge(Vec3::ZERO).all()
            && let (Some(from), Some(to)) = (unit(before.rotation), unit(rotation))
        {
            (rotation, scale) = (
                from.slerp(to, self.fraction),
                before.scale.lerp(scale, self.fraction),
            );
        }
        Transform {
            translation: before.translation.lerp(now.translation, self.fraction),
            rotation,
            scale,
        }
    }
}

pub(super) fn unit(rotation: Quat) -> Option<Quat> {
    (Vec4::from(rotation).try_normalize()).map(Quat::from_vec4)
}
