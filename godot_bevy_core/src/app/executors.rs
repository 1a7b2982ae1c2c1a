//! Keeps schedules that have nothing to run side by side on the main thread.
//!
//! With `multi_threaded`, Bevy wakes its threads for every schedule, which costs several times what
//! an idle frame does.

use std::sync::{Arc, Weak};

use bevy_app::{App, FixedMainScheduleOrder, MainScheduleOrder, RunFixedMainLoop};
use bevy_ecs::{
    error::ErrorHandler,
    prelude::*,
    schedule::{
        FixedBitSet, ScheduleLabel, SingleThreadedExecutor, SystemExecutor, SystemSchedule,
        default_executor,
    },
};

/// Runs `build`, and gives Bevy's default executor only to the main schedules to which it has added
/// two systems that are not exclusive. An executor that `build` has set stays.
pub(super) fn choose_around(app: &mut App, build: impl FnOnce(&mut App)) {
    let main = app.world().resource::<MainScheduleOrder>();
    let fixed = app.world().resource::<FixedMainScheduleOrder>();
    let labels = [&main.startup_labels[..], &main.labels, &fixed.labels].concat();
    let mut schedules = app.world_mut().resource_mut::<Schedules>();
    let labels = labels
        .into_iter()
        .filter(|&it| it != RunFixedMainLoop.intern());
    let undecided = labels.map(|label| {
        let (schedule, token) = (schedules.entry(label), Arc::new(()));
        let is_ours: Weak<()> = Arc::downgrade(&token);
        let inner = Box::new(SingleThreadedExecutor::new());
        schedule.set_executor(Replaceable(inner, token));
        (label, is_ours, shareable_systems(schedule))
    });
    let undecided: Vec<_> = undecided.collect();
    build(app);
    for (label, is_ours, before) in undecided {
        if let Some(schedule) = app.get_schedule_mut(label)
            && is_ours.strong_count() > 0
            && shareable_systems(schedule) >= before + 2
        {
            schedule.set_executor(Replaceable(default_executor(), Arc::default()));
        }
    }
}

fn shareable_systems(schedule: &Schedule) -> usize {
    let systems = schedule.graph().systems.iter();
    systems.filter(|(_, it, _)| !it.is_exclusive()).count()
}

/// Bevy does not tell which executor a schedule has, but drops this one's token with it.
struct Replaceable(
    Box<dyn SystemExecutor>,
    #[expect(dead_code, reason = "only its drop counts")] Arc<()>,
);

impl SystemExecutor for Replaceable {
    fn init(&mut self, systems: &SystemSchedule) {
        self.0.init(systems);
    }

    fn run(
        &mut self,
        systems: &mut SystemSchedule,
        world: &mut World,
        skipped: Option<&FixedBitSet>,
        on_error: ErrorHandler,
    ) {
        self.0.run(systems, world, skipped, on_error);
    }

    fn set_apply_final_deferred(&mut self, value: bool) {
        self.0.set_apply_final_deferred(value);
    }
}
