//! Physics interpolation: where each entity was as the last physics step began.

use bevy_ecs::{change_detection::Tick, prelude::*};
use bevy_math::Vec3;
use bevy_transform::prelude::*;
use godot::{classes::Engine, prelude::*};
use godot_bevy_core::TickSpan;

use super::{Baked, Shape};
use crate::crowds::Crowds;

#[derive(Default)]
pub(crate) struct History {
    /// By entity index. It is empty while no crowd is interpolated.
    previous: Vec<Transform>,
    is_on: bool,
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

    /// The entity has been at `transform` all along.
    #[inline]
    pub fn forget(&mut self, entity: Entity, transform: &Transform) {
        if self.is_on {
            let index = entity.index_u32() as usize;
            if index >= self.previous.len() {
                self.previous.resize(index + 1, Transform::IDENTITY);
            }
            self.previous[index] = *transform;
        }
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
            (false, true) => self.remember(shapes, now, true),
            (true, false) => self.previous = Vec::new(),
            _ => {}
        }
        if is_on {
            self.fraction = Engine::singleton().get_physics_interpolation_fraction() as f32;
        }
        let settled = if is_on { self.remembered } else { now };
        TickSpan::new(std::mem::replace(&mut self.settled, settled), now)
    }

    /// As Godot blends a node: a flip is a jump.
    #[inline]
    pub fn blend(&self, entity: Entity, now: &Transform) -> Transform {
        let Some(before) = self.previous.get(entity.index_u32() as usize) else {
            return *now;
        };
        let mut blended =
            now.with_translation(before.translation.lerp(now.translation, self.fraction));
        if (before.rotation != now.rotation || before.scale != now.scale)
            && (before.scale * now.scale).cmpge(Vec3::ZERO).all()
            && let (Some(from), Some(to)) = (unit(before.rotation), unit(now.rotation))
        {
            blended.rotation = from.slerp(to, self.fraction);
            blended.scale = before.scale.lerp(now.scale, self.fraction);
        }
        if blended.translation.is_finite() {
            blended
        } else {
            *now
        }
    }
}

pub(super) fn unit(rotation: bevy_math::Quat) -> Option<bevy_math::Quat> {
    (bevy_math::Vec4::from(rotation).try_normalize()).map(bevy_math::Quat::from_vec4)
}
