//! Bevy's `RemovedComponents`, for code that has the world and no system parameters.

use bevy_ecs::{
    component::ComponentId, lifecycle::RemovedComponentEntity, message::MessageCursor, prelude::*,
};

/// Follows the removals of one component. Bevy forgets them after two frames.
#[derive(Default)]
pub struct Removals(MessageCursor<RemovedComponentEntity>);

impl Removals {
    /// The entities that have lost `component` since the last call. `None` stands for a component
    /// that the world has never seen.
    pub fn read<'a>(
        &'a mut self,
        world: &'a World,
        component: Option<ComponentId>,
    ) -> impl Iterator<Item = Entity> + 'a {
        let removed = component.and_then(|id| world.removed_components().get(id));
        let unread = removed.map(|it| self.0.read(it)).into_iter().flatten();
        unread.map(|entity| entity.clone().into())
    }
}
