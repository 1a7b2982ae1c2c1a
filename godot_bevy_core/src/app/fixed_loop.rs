//! Runs `RunFixedMainLoop` in two halves, with Godot's physics steps between them.
//!
//! Bevy cannot stop a schedule midway. So the schedule runs twice a frame, and each of its systems
//! and run conditions is tied to one of the two runs.

use bevy_app::RunFixedMainLoop;
use bevy_ecs::{
    prelude::*,
    schedule::{
        ConditionWithAccess, FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass,
        ScheduleGraph, ScheduleLabel, SystemKey, SystemSetKey, graph::DiGraph,
    },
};
use bevy_platform::{
    collections::{HashMap, HashSet},
    hash::FixedHasher,
};
use bevy_time::run_fixed_main_schedule;
use indexmap::IndexSet;

use crate::FrameProfile;

#[derive(Resource, Clone, Copy, PartialEq)]
pub(super) enum Half {
    Before,
    After,
}

pub(super) fn split(world: &mut World) {
    world.insert_resource(Half::Before);
    let mut schedules = world.resource_mut::<Schedules>();
    schedules
        .entry(RunFixedMainLoop)
        .add_build_pass(Split::default());
}

pub(super) fn run(world: &mut World, half: Half) {
    *world.resource_mut::<Half>() = half;
    FrameProfile::run_schedule(world, RunFixedMainLoop.intern());
}

#[derive(Debug, Default)]
struct Split {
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
        let loop_type = run_fixed_main_schedule.system_type_id();
        let bevy_loop = graph
            .systems
            .iter()
            .find(|(_, it, _)| it.system_type() == loop_type);
        let bevy_loop = bevy_loop.map(|(key, ..)| key);

        let mut after_loop = HashSet::new();
        let mut unvisited = Vec::from_iter(bevy_loop);
        while let Some(system) = unvisited.pop() {
            unvisited.extend(
                order
                    .neighbors(system)
                    .filter(|&next| after_loop.insert(next)),
            );
        }
        let half_of = |systems: &[SystemKey]| match systems.iter().all(|it| after_loop.contains(it))
        {
            true => Half::After,
            false => Half::Before,
        };

        for system in order.nodes() {
            if let Some(conditions) = graph.systems.get_conditions_mut(system)
                && self.tied.insert(system.into())
            {
                // Godot steps physics, so Bevy's own loop belongs to neither half.
                let half = (Some(system) != bevy_loop).then(|| half_of(&[system]));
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
            *verdict &= original.condition.run_readonly((), world).unwrap_or(false);
        }
        *verdict
    };
    let mut tied = ConditionWithAccess::new(Box::new(IntoSystem::into_system(tied)));
    tied.access = tied.condition.initialize(world);
    conditions.push(tied);
}
