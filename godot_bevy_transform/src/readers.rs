//! Finds the entities whose `GlobalTransform` some system reads.
//!
//! Only Godot knows a global transform, and asking it about every node would cost more than all the
//! rest of the sync. So the plugin looks at the game's queries, and asks about what they match.

use bevy_ecs::{
    prelude::*,
    schedule::{
        FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass, ScheduleGraph,
        SystemKey, SystemSetKey, graph::DiGraph,
    },
};
use bevy_platform::{collections::HashSet, hash::FixedHasher};
use bevy_transform::prelude::*;
use godot_bevy_core::IncludeDisabled;
use indexmap::IndexSet;

use crate::systems;

/// Matches the entities that one of the game's queries does.
pub(crate) type Reader = QueryState<Entity, IncludeDisabled>;

pub(crate) fn watch_schedules(world: &mut World) {
    for (_, schedule) in world.resource_mut::<Schedules>().iter_mut() {
        schedule.add_build_pass(FindReaders::default());
    }
}

/// A schedule is built just before it first runs, and again whenever it gets more systems.
#[derive(Debug, Default)]
struct FindReaders {
    seen: HashSet<SystemKey>,
}

impl ScheduleBuildPass for FindReaders {
    type EdgeOptions = Self;

    fn add_dependency(&mut self, _: NodeId, _: NodeId, _: Option<&Self>) {}

    fn collapse_set(
        &mut self,
        _: SystemSetKey,
        _: &IndexSet<SystemKey, FixedHasher>,
        _: &DiGraph<NodeId>,
    ) -> impl Iterator<Item = (NodeId, NodeId)> {
        std::iter::empty()
    }

    fn build(
        &mut self,
        world: &mut World,
        graph: &mut ScheduleGraph,
        order: FlattenedDependencies<'_>,
    ) -> Result<(), ScheduleBuildError> {
        let global = world.register_component::<GlobalTransform>();
        let mut readers = Vec::new();
        for key in order.nodes().filter(|&key| self.seen.insert(key)) {
            // An exclusive system has no queries to see, and would lose its locals.
            let Some(system) = graph.systems.get_mut(key).filter(|it| !it.is_exclusive()) else {
                continue;
            };
            // Bevy tells a system's access only here. Before its first run, a second call is harmless.
            for query in system.initialize(world).filtered_accesses() {
                let access = query.access();
                if access.has_read(global) && !access.has_write(global) && !access.has_read_all() {
                    let mut reader = QueryBuilder::new(world);
                    reader.extend_access(query.clone());
                    readers.push(reader.build());
                }
            }
        }
        if !readers.is_empty() {
            systems::add_readers(world, readers);
        }
        Ok(())
    }
}
