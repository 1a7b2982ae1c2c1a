//! Keeps schedules that have nothing to run side by side on the main thread.
//!
//! With `multi_threaded`, Bevy wakes its threads for every schedule, which costs several times what
//! an idle frame does.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use bevy_app::{App, FixedMainScheduleOrder, MainScheduleOrder, RunFixedMainLoop};
use bevy_ecs::{
    error::ErrorHandler,
    prelude::*,
    schedule::{
        FixedBitSet, FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass,
        ScheduleGraph, ScheduleLabel, SingleThreadedExecutor, SystemExecutor, SystemKey,
        SystemSchedule, SystemSetKey, default_executor, graph::DiGraph,
    },
};
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;

use crate::mirror::EndOfStep;

/// Runs `build`, and gives Bevy's default executor only to the main schedules to which it has added
/// two systems that are not exclusive, and whose systems are not all in one chain. An executor that
/// `build` has set stays.
pub(super) fn choose_around(app: &mut App, build: impl FnOnce(&mut App)) {
    let main = app.world().resource::<MainScheduleOrder>();
    let fixed = app.world().resource::<FixedMainScheduleOrder>();
    let others = [EndOfStep.intern()];
    let labels = [
        &main.startup_labels[..],
        &main.labels,
        &fixed.labels,
        &others,
    ]
    .concat();
    let mut schedules = app.world_mut().resource_mut::<Schedules>();
    let labels = labels
        .into_iter()
        .filter(|&it| it != RunFixedMainLoop.intern());
    let undecided = labels.map(|label| {
        let (schedule, applies_commands) =
            (schedules.entry(label), Arc::new(AtomicBool::new(true)));
        let ours = Arc::downgrade(&applies_commands);
        schedule.set_executor(Provisional {
            inner: Box::new(SingleThreadedExecutor::new()),
            has_branches: None,
            applies_commands,
        });
        (label, ours, shareable_systems(schedule))
    });
    let undecided: Vec<_> = undecided.collect();
    build(app);
    for (label, ours, before) in undecided {
        if let Some((schedule, applies_commands)) = app.get_schedule_mut(label).zip(ours.upgrade())
            && shareable_systems(schedule) >= before + 2
        {
            let has_branches = Arc::<AtomicBool>::default();
            schedule.add_build_pass(FindBranches(has_branches.clone()));
            schedule.set_executor(Provisional {
                inner: Box::new(SingleThreadedExecutor::new()),
                has_branches: Some(has_branches),
                applies_commands,
            });
        }
    }
}

fn shareable_systems(schedule: &Schedule) -> usize {
    let systems = schedule.graph().systems.iter();
    systems.filter(|(_, it, _)| !it.is_exclusive()).count()
}

/// Notes whether any two systems have no order between them, each time the schedule is built.
#[derive(Debug)]
struct FindBranches(Arc<AtomicBool>);

impl ScheduleBuildPass for FindBranches {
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
        _: &mut World,
        _: &mut ScheduleGraph,
        mut order: FlattenedDependencies<'_>,
    ) -> Result<(), ScheduleBuildError> {
        let is_chain = order.analyze().is_ok_and(|it| it.disconnected().is_empty());
        self.0.store(!is_chain, Relaxed);
        Ok(())
    }
}

/// Bevy does not tell which executor a schedule has, but a `Weak` tells whether this one is alive.
struct Provisional {
    inner: Box<dyn SystemExecutor>,
    /// For a schedule that may use other threads.
    has_branches: Option<Arc<AtomicBool>>,
    applies_commands: Arc<AtomicBool>,
}

impl SystemExecutor for Provisional {
    fn init(&mut self, systems: &SystemSchedule) {
        if let Some(has_branches) = &self.has_branches {
            self.inner = match has_branches.load(Relaxed) {
                true => default_executor(),
                false => Box::new(SingleThreadedExecutor::new()),
            };
        }
        (self.inner).set_apply_final_deferred(self.applies_commands.load(Relaxed));
        self.inner.init(systems);
    }

    fn run(
        &mut self,
        systems: &mut SystemSchedule,
        world: &mut World,
        skipped: Option<&FixedBitSet>,
        on_error: ErrorHandler,
    ) {
        self.inner.run(systems, world, skipped, on_error);
    }

    fn set_apply_final_deferred(&mut self, value: bool) {
        self.applies_commands.store(value, Relaxed);
        self.inner.set_apply_final_deferred(value);
    }
}
