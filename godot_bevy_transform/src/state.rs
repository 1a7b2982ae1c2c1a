//! What the systems and the rows of all classes share.

use bevy_ecs::{
    entity::EntityIndexSet,
    lifecycle::HookContext,
    prelude::*,
    system::{SystemParam, SystemParamItem, SystemState},
    world::DeferredWorld,
};
use bevy_transform::prelude::*;

use crate::{TransformSync, anchors::Anchors};

#[derive(Default)]
pub(crate) struct SyncState {
    pub default_mode: TransformSync,
    pub clock: Clock,
    pub anchors: Anchors,
    /// Whether any row may be in a mode that polls. Otherwise a step need not look at them.
    pub is_polling: bool,
    /// Whether `First` ran in a physics step that has not got to its fixed schedules yet.
    pub has_polled_step: bool,
    /// Whether Godot has run scripts since `First`.
    pub has_stepped: bool,
    /// Systems and scripts move these with `move_and_slide`, so they are read after a step too.
    pub characters: EntityIndexSet,
    /// Nodes that have just been moved. They are read again before `Update`.
    pub moving: Vec<Entity>,
    /// Bodies that were written between two steps, and that physics will take back.
    pub bodies_ahead: EntityIndexSet,
    /// Entities with a new mode, a `Teleport` or a change of `top_level`.
    pub to_revisit: Vec<Entity>,
    /// What this step's poll has changed, until `FixedFirst` has run.
    pub imports: Vec<Import>,
}

pub(crate) struct Import {
    pub entity: Entity,
    pub before: Transform,
    pub after: Transform,
}

#[derive(Default)]
pub(crate) struct Clock {
    /// Counts up after each `PreUpdate`.
    pub frame: u32,
    pub step: u32,
    pub is_in_fixed_schedules: bool,
    /// Godot has just run, so its edits are later than any that Bevy has not written.
    pub has_just_resumed: bool,
}

impl SyncState {
    pub fn new(default_mode: TransformSync) -> Self {
        Self {
            default_mode,
            // A row's zero then means "long ago".
            clock: Clock {
                frame: 2,
                step: 2,
                ..Clock::default()
            },
            ..Self::default()
        }
    }
}

pub(crate) fn revisit(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(mut state) = world.get_non_send_mut::<SyncState>() {
        state.to_revisit.push(entity);
    }
}

pub(crate) fn mode_of(world: &World, entity: Entity) -> TransformSync {
    let own = world.get(entity).copied();
    own.unwrap_or_else(|| world.non_send::<SyncState>().default_mode)
}

/// Runs `system` with change ticks that all its callers share, so that each edit is looked at once.
pub(crate) fn run_shared<P: SystemParam + 'static, R>(
    world: &mut World,
    system: impl FnOnce(SystemParamItem<P>) -> R,
) -> R {
    struct Shared<P: SystemParam + 'static>(Option<Box<SystemState<P>>>);

    let stored = world
        .get_non_send_mut::<Shared<P>>()
        .and_then(|mut it| it.0.take());
    let mut state = stored.unwrap_or_else(|| {
        world.insert_non_send(Shared::<P>(None));
        Box::new(SystemState::new(world))
    });
    let result = system(
        state
            .get_mut(world)
            .expect("the plugin has added all of it"),
    );
    world.non_send_mut::<Shared<P>>().0 = Some(state);
    result
}
