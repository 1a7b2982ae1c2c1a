//! Bevy's frame, cut into the parts that fit Godot's callbacks.

use bevy_app::{App, AppExit, FixedMain, Last, Main, MainScheduleOrder, RunFixedMainLoop};
use bevy_ecs::{
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleLabel},
};
use bevy_time::run_fixed_main_schedule;

use super::{
    GodotHost,
    clock::Clock,
    halves::{self, Half},
};
use crate::{
    basics::profile::FrameProfile,
    mirror::{self, BeforeExit, Callbacks},
};

pub(super) struct Game {
    pub app: App,
    clock: Clock,
    /// Taken by the first frame.
    callbacks: Option<Callbacks>,
    has_exited: bool,
    /// Whether this render frame's `First` has run.
    is_mid_frame: bool,
    /// This frame's copy of [`MainScheduleOrder`], which systems may change.
    order: Vec<InternedScheduleLabel>,
}

impl Game {
    pub fn new(mut app: App, clock: Clock, callbacks: Callbacks) -> Self {
        // That leaves `App::update` with the sub-apps and the end-of-frame bookkeeping.
        app.main_mut().update_schedule = None;
        Self {
            app,
            clock,
            callbacks: Some(callbacks),
            has_exited: false,
            is_mid_frame: false,
            order: Vec::new(),
        }
    }

    pub fn physics_step(&mut self, delta: f64) {
        self.open_frame();
        let world = self.app.world_mut();
        if !GodotHost::is_paused(world) {
            mirror::forget_freed_nodes(world);
            (self.clock).fixed_step(world, delta, |world| run(world, FixedMain));
            self.clock.agree_on_rates(world);
        }
        mirror::write_despawned_subtrees(world);
    }

    /// Returns the game's request to exit, once its last `Last` has run.
    pub fn render_frame(&mut self, delta: f64) -> Option<AppExit> {
        self.open_frame();
        self.is_mid_frame = false;
        let world = self.app.world_mut();
        mirror::forget_freed_nodes(world);
        self.clock.advance_virtual(world, delta);
        halves::run(world, RunFixedMainLoop, Half::After);
        let mut is_exiting = false;
        for &label in around_fixed_loop(&self.order).1 {
            is_exiting |=
                label == Last.intern() && !world.resource::<Messages<AppExit>>().is_empty();
            if !is_exiting {
                run(world, label);
            }
        }
        // If it was asked for during `Last`, some of whose systems had run, `Last` runs again.
        let exit = self.app.should_exit().and_then(|_| self.exit());
        let world = self.app.world_mut();
        halves::run(world, Main, Half::After);
        mirror::write_despawned_subtrees(world);
        self.clock.agree_on_rates(world);
        FrameProfile::count_frame(world);
        self.app.update();
        exit
    }

    /// Takes in the last events and edits, and shows the game one `AppExit` in a last `Last`.
    pub fn exit(&mut self) -> Option<AppExit> {
        // Without `Startup` there is nothing to save, and saving could overwrite what there was.
        if self.callbacks.is_some() || std::mem::replace(&mut self.has_exited, true) {
            return None;
        }
        let world = self.app.world_mut();
        // The app has left the tree with its level, whose entities the game still wants to save.
        if !world.non_send::<GodotHost>().node.is_inside_tree() {
            mirror::freeze(world);
        }
        mirror::forget_freed_nodes(world);
        mirror::exchange_all_edits(world);
        run(world, BeforeExit);

        // As in Bevy, the first error wins.
        let mut requests = world.resource_mut::<Messages<AppExit>>();
        let exit = requests.drain().find(AppExit::is_error).unwrap_or_default();
        world.write_message(exit.clone());
        let from_last = self.order.iter().skip_while(|&&it| it != Last.intern());
        from_last.for_each(|&label| run(world, label));
        mirror::exchange_all_edits(world);
        Some(exit)
    }

    /// Runs everything before the fixed loop, unless this render frame has done so.
    fn open_frame(&mut self) {
        if std::mem::replace(&mut self.is_mid_frame, true) {
            return;
        }
        if let Some(callbacks) = self.callbacks.take() {
            self.start(callbacks);
        }
        let world = self.app.world_mut();
        self.clock.agree_on_rates(world);
        mirror::forget_freed_nodes(world);
        if GodotHost::is_paused(world) {
            mirror::limit_messages(world);
        }
        halves::run(world, Main, Half::Before);
        (self.order).clone_from(&world.resource::<MainScheduleOrder>().labels);
        for &label in around_fixed_loop(&self.order).0 {
            run(world, label);
        }
        halves::run(world, RunFixedMainLoop, Half::Before);
        self.clock.agree_on_rates(world);
    }

    fn start(&mut self, callbacks: Callbacks) {
        let world = self.app.world_mut();
        self.clock.agree_on_rates(world);
        mirror::start(world, callbacks);
        for label in world.resource::<MainScheduleOrder>().startup_labels.clone() {
            run(world, label);
        }
        // Not sooner: this initialises `First`, whose systems may count on `Startup`.
        Clock::replace_bevy_time_system(world);
        halves::split(world, RunFixedMainLoop, run_fixed_main_schedule);
        halves::split(world, Main, Main::run_main);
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
