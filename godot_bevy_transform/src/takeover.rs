//! Puts our propagation in the place of Bevy's, which knows only `ChildOf`.
//!
//! Bevy's `TransformPlugin` schedules it, and so do crates such as avian.

use bevy_app::{App, Last, ValidateParentHasComponentSystems};
use bevy_ecs::{
    prelude::*,
    schedule::{
        FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass, ScheduleGraph,
        SystemKey, SystemSetKey, SystemWithAccess, graph::DiGraph,
    },
    system::ScheduleSystem,
};
use bevy_platform::hash::FixedHasher;
use bevy_transform::{
    TransformPlugin,
    systems::{mark_dirty_trees, propagate_parent_transforms, sync_simple_transforms},
};
use indexmap::IndexSet;

use crate::propagate_transforms;

pub(crate) fn replace_bevy_propagation(app: &mut App) {
    // Its warning of a parent without `GlobalTransform` is wrong for one that awaits its node.
    if app.is_plugin_added::<TransformPlugin>() {
        app.configure_sets(Last, ValidateParentHasComponentSystems.run_if(|| false));
    }
    for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.add_build_pass(Takeover);
    }
}

/// Swapping the systems keeps their order and their run conditions.
#[derive(Debug)]
struct Takeover;

impl ScheduleBuildPass for Takeover {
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
        let helpers = [
            mark_dirty_trees.system_type_id(),
            sync_simple_transforms.system_type_id(),
        ];
        for key in order.nodes() {
            let Some(system) = graph.systems.get_mut(key) else {
                continue;
            };
            let ours: ScheduleSystem = match system.system_type() {
                it if it == propagate_parent_transforms.system_type_id() => {
                    Box::new(IntoSystem::into_system(propagate_transforms))
                }
                it if helpers.contains(&it) => Box::new(IntoSystem::into_system(|| {})),
                _ => continue,
            };
            *system = SystemWithAccess::new(ours);
            system.initialize(world);
        }
        Ok(())
    }
}
