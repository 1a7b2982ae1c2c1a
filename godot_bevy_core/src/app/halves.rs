//! Runs a schedule in two halves, around the system whose work Godot drives: `RunFixedMainLoop`
//! around the physics steps, and `Main` around the whole frame.
//!
//! Bevy cannot stop a schedule midway. So the schedule runs twice a frame, and each of its systems
//! and run conditions is tied to one of the two runs.

use std::any::TypeId;

use bevy_ecs::{
    error::ErrorContext,
    prelude::*,
    schedule::{
        ConditionWithAccess, FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass,
        ScheduleGraph, ScheduleLabel, SystemKey, SystemSetKey, graph::DiGraph,
    },
    system::RunSystemError,
};
use bevy_platform::{
    collections::{HashMap, HashSet},
    hash::FixedHasher,
};
use indexmap::IndexSet;

use crate::basics::profile::FrameProfile;

#[derive(Resource, Clone, Copy, PartialEq)]
pub(super) enum Half {
    Before,
    After,
}

/// The systems that are ordered after `pivot` run in the second half. `pivot` itself never runs.
pub(super) fn split<M>(
    world: &mut World,
    label: impl ScheduleLabel,
    pivot: impl IntoSystem<(), (), M>,
) {
    world.insert_resource(Half::Before);
    world
        .resource_mut::<Schedules>()
        .entry(label)
        .add_build_pass(Split {
            pivot: pivot.system_type_id(),
            members: HashMap::new(),
            tied: HashSet::new(),
        });
}

pub(super) fn run(world: &mut World, label: impl ScheduleLabel, half: Half) {
    let label = label.intern();
    // Most games add nothing beside the pivot.
    let schedule = world.resource::<Schedules>().get(label);
    if schedule.is_some_and(|it| it.graph().systems.len() > 1) {
        *world.resource_mut::<Half>() = half;
        FrameProfile::run_schedule(world, label);
    }
}

#[derive(Debug)]
struct Split {
    pivot: TypeId,
    members: HashMap<SystemSetKey, Vec<SystemKey>>,
    /// A schedule is built again whenever systems are added to it.
    tied: HashSet<NodeId>,
}

impl ScheduleBuildPass for Split {
    type EdgeOptions = Self;

    fn add_dependency(&mut self, _: NodeId, _: NodeId, _: Option<&Self>) {}

    fn collapse_set(
        &mut self,
        set: SystemSetKey,
        systems: &IndexSet<SystemKey, FixedHasher>,
        _: &DiGraph<NodeId>,
    ) -> impl Iterator<Item = (NodeId, NodeId)> {
        self.members.insert(set, systems.iter().copied().collect());
        std::iter::empty()
    }

    fn build(
        &mut self,
        world: &mut World,
        graph: &mut ScheduleGraph,
        order: FlattenedDependencies<'_>,
    ) -> Result<(), ScheduleBuildError> {
        let mut systems = graph.systems.iter();
        let pivot = systems.find(|(_, it, _)| it.system_type() == self.pivot);
        let pivot = pivot.map(|(key, ..)| key);
        drop(systems);

        let mut after_pivot = HashSet::new();
        let mut unvisited = Vec::from_iter(pivot);
        while let Some(system) = unvisited.pop() {
            unvisited.extend(
                order
                    .neighbors(system)
                    .filter(|&next| after_pivot.insert(next)),
            );
        }
        let half_of =
            |systems: &[SystemKey]| match systems.iter().all(|it| after_pivot.contains(it)) {
                true => Half::After,
                false => Half::Before,
            };

        for system in order.nodes() {
            if let Some(conditions) = graph.systems.get_conditions_mut(system)
                && self.tied.insert(system.into())
            {
                let half = (Some(system) != pivot).then(|| half_of(&[system]));
                tie(world, conditions, half, |_| false);
            }
        }
        for (&set, systems) in &self.members {
            if let Some(conditions) = graph.system_sets.get_conditions_mut(set)
                && !conditions.is_empty()
                && self.tied.insert(set.into())
            {
                // A set may have systems in both halves, for which one verdict must hold.
                tie(world, conditions, Some(half_of(systems)), |verdict| verdict);
            }
        }
        Ok(())
    }
}

/// Replaces `conditions` with one that asks them only in `half`, because asking may use up a
/// timer or a message. In the other half it answers `otherwise(the last verdict)`.
fn tie(
    world: &mut World,
    conditions: &mut Vec<ConditionWithAccess>,
    half: Option<Half>,
    otherwise: fn(bool) -> bool,
) {
    let mut originals = std::mem::take(conditions);
    let tied = move |world: &World, mut verdict: Local<bool>| {
        if half.as_ref() != world.get_resource() {
            return otherwise(*verdict);
        }
        *verdict = true;
        for original in &mut originals {
            let condition = &mut original.condition;
            *verdict &= condition.run_readonly((), world).unwrap_or_else(|error| {
                if let RunSystemError::Failed(error) = error {
                    let context = ErrorContext::System {
                        name: condition.name(),
                        last_run: condition.get_last_run(),
                    };
                    world.fallback_error_handler()(error, context);
                }
                false
            });
        }
        *verdict
    };
    let mut tied = ConditionWithAccess::new(Box::new(IntoSystem::into_system(tied)));
    tied.access = tied.condition.initialize(world);
    conditions.push(tied);
}
