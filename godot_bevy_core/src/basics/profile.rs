//! What an app's frames have cost.

use std::time::{Duration, Instant};

use bevy_ecs::{prelude::*, schedule::InternedScheduleLabel};

/// Adds up what frames cost, for as long as a world has this resource. No world has it by default.
#[derive(Resource, Debug, Default, Clone)]
pub struct FrameProfile {
    /// How many render frames have ended.
    pub frames: u64,
    /// How many events features have delivered from Godot or from other threads.
    pub events: u64,
    /// The time in each main schedule, and in `FixedMain`, in the order in which they first ran.
    pub schedules: Vec<(InternedScheduleLabel, Duration)>,
}

impl FrameProfile {
    /// Adds to [`events`](Self::events), if `world` is being profiled.
    pub fn count_events(world: &mut World, events: usize) {
        if let Some(mut profile) = world.get_resource_mut::<Self>() {
            profile.events += events as u64;
        }
    }

    pub(crate) fn count_frame(world: &mut World) {
        if let Some(mut profile) = world.get_resource_mut::<Self>() {
            profile.frames += 1;
        }
    }

    /// Runs the schedule. One to which no system was added does not exist.
    pub(crate) fn run_schedule(world: &mut World, label: InternedScheduleLabel) {
        let began = world.contains_resource::<Self>().then(Instant::now);
        if world.try_run_schedule(label).is_ok()
            && let Some(time) = began.map(|it| it.elapsed())
            && let Some(mut profile) = world.get_resource_mut::<Self>()
        {
            match profile.schedules.iter_mut().find(|(it, _)| *it == label) {
                Some((_, total)) => *total += time,
                None => profile.schedules.push((label, time)),
            }
        }
    }
}
