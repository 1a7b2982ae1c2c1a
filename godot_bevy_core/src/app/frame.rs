//! Bevy's frame, cut into the stretches that fit Godot's callbacks.

use bevy_app::{App, AppExit, FixedMain, Last, MainScheduleOrder, RunFixedMainLoop};
use bevy_ecs::{
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor},
};

use super::{
    GodotHost,
    clock::{Clock, is_paused},
    fixed_loop::{self, Half},
};
use crate::{FrameProfile, mirror};

pub(super) struct Game {
    pub app: App,
    clock: Clock,
    has_started: bool,
    /// Whether this render frame's `First` has run.
    is_mid_frame: bool,
    /// This frame's copy of [`MainScheduleOrder`], which systems may change.
    order: Vec<InternedScheduleLabel>,
}

impl Game {
    pub fn new(mut app: App, clock: Clock) -> Self {
        // That leaves `App::update` with the sub-apps and the end-of-frame bookkeeping.
        app.main_mut().update_schedule = None;
        Self {
            app,
            clock,
            has_started: false,
            is_mid_frame: false,
            order: Vec::new(),
        }
    }

    pub fn physics_step(&mut self, delta: f64) {
        self.open_frame();
        let world = self.app.world_mut();
        if is_paused(world) {
            return;
        }
        mirror::forget_freed_nodes(world);
        self.clock
            .fixed_step(world, delta, |world| run(world, FixedMain));
        self.clock.agree_on_rates(world);
    }

    /// Returns the game's request to exit, once its last `Last` has run.
    pub fn render_frame(&mut self, delta: f64) -> Option<AppExit> {
        self.open_frame();
        self.is_mid_frame = false;
        let world = self.app.world_mut();
        mirror::forget_freed_nodes(world);
        self.clock.advance_virtual(world, delta);
        fixed_loop::run(world, Half::After);

        let mut exit = None;
        for &label in around_fixed_loop(&self.order).1 {
            if label == Last.intern() {
                exit = keep_one_exit(world);
            }
            run(world, label);
        }
        self.clock.agree_on_rates(world);
        FrameProfile::count_frame(world);
        if exit.is_none()
            && let Some(late_exit) = self.app.should_exit()
        {
            // It was asked for during `Last`, some of whose systems had already run.
            run(self.app.world_mut(), Last);
            return Some(late_exit);
        }
        self.app.update();
        exit
    }

    /// Shows the game one `AppExit` in a last `Last`.
    pub fn exit(&mut self) {
        // Without `Startup` there is nothing to save, and saving could overwrite what there was.
        if !self.has_started {
            return;
        }
        let world = self.app.world_mut();
        mirror::forget_freed_nodes(world);
        if keep_one_exit(world).is_none() {
            world.write_message(AppExit::Success);
        }
        run(world, Last);
    }

    /// Runs everything before the fixed loop, unless this render frame has done so.
    fn open_frame(&mut self) {
        if self.is_mid_frame {
            return;
        }
        self.is_mid_frame = true;
        if !self.has_started {
            self.start();
        }
        let world = self.app.world_mut();
        self.clock.agree_on_rates(world);
        mirror::forget_freed_nodes(world);
        self.order
            .clone_from(&world.resource::<MainScheduleOrder>().labels);
        for &label in around_fixed_loop(&self.order).0 {
            run(world, label);
        }
        fixed_loop::run(world, Half::Before);
        self.clock.agree_on_rates(world);
    }

    fn start(&mut self) {
        self.has_started = true;
        let world = self.app.world_mut();
        self.clock.agree_on_rates(world);
        use_one_thread_where_more_cannot_help(world);
        mirror::start(world, world.non_send::<GodotHost>().tree());
        for label in world.resource::<MainScheduleOrder>().startup_labels.clone() {
            run(world, label);
        }
        // Not sooner: this initialises `First`, whose systems may count on `Startup`.
        Clock::replace_bevy_time_system(world);
        fixed_loop::split(world);
    }
}

/// With `multi_threaded`, Bevy wakes its threads for every schedule, which costs several times
/// what an idle frame does. Exclusive systems run alone anyway, and Bevy's housekeeping is
/// next to no work.
fn use_one_thread_where_more_cannot_help(world: &mut World) {
    let is_housekeeping = |name: &str| {
        ["bevy_app::", "bevy_ecs::", "bevy_input::", "bevy_time::"]
            .iter()
            .any(|it| name.starts_with(it))
    };
    for (_, schedule) in world.resource_mut::<Schedules>().iter_mut() {
        let systems = schedule.graph().systems.iter();
        let sharers = systems
            .filter(|(_, system, _)| !system.is_exclusive() && !is_housekeeping(&system.name()))
            .count();
        // A schedule that has run already no longer shows its systems there.
        if sharers <= 1 && schedule.is_changed() {
            schedule.set_executor(SingleThreadedExecutor::new());
        }
    }
}

fn run(world: &mut World, label: impl ScheduleLabel) {
    FrameProfile::run_schedule(world, label.intern());
}

fn around_fixed_loop(
    order: &[InternedScheduleLabel],
) -> (&[InternedScheduleLabel], &[InternedScheduleLabel]) {
    let fixed_loop = RunFixedMainLoop.intern();
    let mut sides = order.splitn(2, |&label| label == fixed_loop);
    (
        sides.next().unwrap_or_default(),
        sides.next().unwrap_or_default(),
    )
}

/// Reduces the requests to exit to one. As in Bevy, the first error wins.
fn keep_one_exit(world: &mut World) -> Option<AppExit> {
    let mut messages = world.get_resource_mut::<Messages<AppExit>>()?;
    if messages.is_empty() {
        return None;
    }
    let first_error = messages.drain().find(AppExit::is_error);
    let exit = first_error.unwrap_or(AppExit::Success);
    messages.write(exit.clone());
    Some(exit)
}
