//! Bevy's clocks, driven by Godot's deltas.

use std::time::Duration;

use bevy_app::First;
use bevy_ecs::{message::message_update_system, prelude::*, schedule::ScheduleCleanupPolicy};
use bevy_time::{Fixed, Real, Time, TimeSystems, Virtual, time_system, update_virtual_time};
use godot::{classes::Engine, prelude::*};

use super::GodotHost;

pub(super) struct Clock {
    engine: Gd<Engine>,
    /// The rates on which both sides last agreed. Whichever differs from them has been changed.
    time_scale: f64,
    tick_rate: i32,
}

impl Clock {
    /// Starts Bevy's clocks at Godot's rates, so that any other rate is the game's choice.
    pub fn new(world: &mut World) -> Self {
        let engine = Engine::singleton();
        let tick_rate = engine.get_physics_ticks_per_second();
        world.init_resource::<Time>();
        world.init_resource::<Time<Real>>();
        world.init_resource::<Time<Virtual>>();
        world.insert_resource(Time::<Fixed>::from_duration(timestep(tick_rate)));
        let mut clock = Self {
            engine,
            time_scale: 1.0,
            tick_rate,
        };
        clock.agree_on_rates(world);
        clock
    }

    /// Bevy's own system would derive virtual time from the wall clock.
    pub fn replace_bevy_time_system(world: &mut World) {
        world.schedule_scope(First, |world, first| {
            first
                .remove_systems_in_set(time_system, world, ScheduleCleanupPolicy::RemoveSystemsOnly)
                .unwrap_or_else(|error| panic!("the `First` schedule cannot be built: {error}"));
            first.add_systems(
                read_wall_clock
                    .in_set(TimeSystems)
                    .ambiguous_with(message_update_system),
            );
        });
    }

    /// Runs `step` with `Time` reading as `Time<Fixed>`.
    pub fn fixed_step(&self, world: &mut World, delta: f64, step: impl FnOnce(&mut World)) {
        let mut fixed = world.resource_mut::<Time<Fixed>>();
        fixed.advance_by(duration(delta));
        *world.resource_mut::<Time>() = fixed.as_generic();
        step(world);
        *world.resource_mut::<Time>() = world.resource::<Time<Virtual>>().as_generic();
    }

    pub fn advance_virtual(&self, world: &mut World, delta: f64) {
        let is_paused = GodotHost::is_paused(world);
        let mut clock = world.resource_mut::<Time<Virtual>>();
        let speed = clock.relative_speed_f64();
        // Only Bevy's update can set the effective speed. It gets no time to add, because Godot's
        // delta is scaled already and must not be clamped.
        clock.set_relative_speed_f64(if is_paused { 0.0 } else { speed });
        update_virtual_time(&mut Time::default(), &mut clock, &Time::default());
        clock.set_relative_speed_f64(speed);
        if !is_paused {
            clock.advance_by(duration(delta));
        }
        *world.resource_mut::<Time>() = clock.as_generic();

        if !is_paused {
            let fraction = self.engine.get_physics_interpolation_fraction();
            let mut fixed = world.resource_mut::<Time<Fixed>>();
            let overstep = duration(fixed.timestep().as_secs_f64() * fraction);
            fixed.discard_overstep(Duration::MAX);
            fixed.accumulate_overstep(overstep);
        }
    }

    /// Carries a change of speed or tick rate to the other side. If both changed, Bevy's wins.
    pub fn agree_on_rates(&mut self, world: &mut World) {
        let mut clock = world.resource_mut::<Time<Virtual>>();
        if clock.relative_speed_f64() != self.time_scale {
            self.engine.set_time_scale(clock.relative_speed_f64());
        }
        // Godot takes any number, but Bevy panics on one that is negative or not finite.
        let time_scale = self.engine.get_time_scale();
        self.time_scale = if time_scale.is_finite() {
            time_scale.max(0.0)
        } else {
            0.0
        };
        if clock.relative_speed_f64() != self.time_scale {
            clock.set_relative_speed_f64(self.time_scale);
        }

        let mut fixed = world.resource_mut::<Time<Fixed>>();
        if fixed.timestep() != timestep(self.tick_rate) {
            let rate = fixed.timestep().as_secs_f64().recip().round().max(1.0);
            self.engine.set_physics_ticks_per_second(rate as i32);
        }
        self.tick_rate = self.engine.get_physics_ticks_per_second();
        if fixed.timestep() != timestep(self.tick_rate) {
            fixed.set_timestep(timestep(self.tick_rate));
        }
    }
}

fn read_wall_clock(mut real: ResMut<Time<Real>>) {
    real.update();
}

fn timestep(tick_rate: i32) -> Duration {
    duration(f64::from(tick_rate).recip()).max(Duration::from_nanos(1))
}

/// Bevy's time cannot run backwards, as Godot's does at a negative `time_scale`.
fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
