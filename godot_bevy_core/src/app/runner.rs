//! An app's life: building it, keeping its panics in, and ending it.

use std::{
    cell::{Cell, RefCell},
    mem::replace,
    panic::{AssertUnwindSafe, catch_unwind},
};

use bevy_app::{App, AppExit, PluginsState};
use bevy_ecs::world::World;
use godot::{classes::Engine, prelude::*};

use super::{
    AppError, BevyApp, GodotBasePlugin, GodotHost, app_builder, clock::Clock, executors,
    frame::Game, plugin, runner, script_side::ScriptSide, setup,
};
use crate::{
    basics::{engine::scene_tree, library, logging, report, resource_handle},
    mirror::{self, Callbacks},
};

/// The exit code of a Rust program that panics.
const PANIC_EXIT_CODE: i32 = 101;

#[derive(Default)]
pub(super) struct Runner {
    /// Borrowed for as long as the game's code runs.
    stage: RefCell<Stage>,
    should_end: Cell<bool>,
    /// Whether a callback has done the work of the notification that follows it.
    pub was_served: Cell<bool>,
    pub script_side: ScriptSide,
}

#[derive(Default)]
enum Stage {
    #[default]
    Unbuilt,
    AwaitingPlugins(Box<Game>),
    Running(Box<Game>),
    Ended,
}

impl Runner {
    pub fn is_busy(&self) -> bool {
        self.stage.try_borrow_mut().is_err()
    }

    pub fn build_if_unbuilt(&self, node: &Gd<BevyApp>) {
        if self.is_unbuilt() && !Engine::singleton().is_editor_hint() {
            self.build_unchecked(node, app_builder());
        }
    }

    pub fn build(
        &self,
        node: &Gd<BevyApp>,
        builder: impl FnOnce(&mut App),
    ) -> Result<(), AppError> {
        if !self.is_unbuilt() {
            return Err(AppError::AlreadyBuilt);
        }
        self.build_unchecked(node, builder);
        Ok(())
    }

    pub fn physics_step(&self, node: &Gd<BevyApp>, delta: f64) {
        self.play(node, |game| {
            game.physics_step(delta);
            None
        });
    }

    pub fn render_frame(&self, node: &Gd<BevyApp>, delta: f64) {
        self.play(node, |game| game.render_frame(delta));
        resource_handle::release_dropped();
    }

    /// Runs `action` between the app's schedules.
    pub fn interject(&self, node: &Gd<BevyApp>, action: fn(&mut World)) {
        self.contain(node, |stage| {
            if let Stage::Running(game) = stage {
                mirror::forget_freed_nodes(game.app.world_mut());
                action(game.app.world_mut());
                mirror::write_despawned_subtrees(game.app.world_mut());
            }
        });
    }

    pub fn with_world<R>(&self, action: impl FnOnce(&mut World) -> R) -> Result<R, AppError> {
        match &mut *self.stage.try_borrow_mut().map_err(|_| AppError::Busy)? {
            Stage::AwaitingPlugins(game) | Stage::Running(game) => Ok(action(game.app.world_mut())),
            Stage::Unbuilt | Stage::Ended => Err(AppError::NotRunning),
        }
    }

    /// Ends the app: now, or as soon as the schedules that are running have finished.
    pub fn end(&self, node: &Gd<BevyApp>) {
        self.should_end.set(true);
        self.contain(node, |_| {});
    }

    /// Runs the last frame. The app stays until the tree has gone, for the scripts' `_exit_tree`.
    fn exit_before_teardown(&self, node: &Gd<BevyApp>) {
        self.contain(node, |stage| {
            if let Stage::Running(game) = stage
                && let Some(AppExit::Error(code)) = game.exit()
            {
                quit(code.get().into());
            }
        });
    }

    pub fn is_unbuilt(&self) -> bool {
        matches!(self.stage.try_borrow().as_deref(), Ok(Stage::Unbuilt))
    }

    fn build_unchecked(&self, node: &Gd<BevyApp>, builder: impl FnOnce(&mut App)) {
        report::forget_repeats();
        setup::note_app();
        library::pin();
        logging::install();
        self.contain(node, |stage| {
            let tree = scene_tree().expect("BevyApp needs a SceneTree as the main loop");
            let mut app = App::new();
            let clock = Clock::new(app.world_mut());
            app.insert_non_send(GodotHost {
                node: node.clone(),
                tree,
                event_handler: None,
            });
            executors::choose_around(app.add_plugins(GodotBasePlugin), builder);
            #[cfg(not(target_family = "wasm"))]
            logging::follow_log_plugin(&mut app);
            if app.get_error_handler().is_none() {
                app.set_error_handler(logging::log_error);
            }
            plugin::add_missing_bevy_plugins(&mut app);
            *stage = Stage::AwaitingPlugins(Box::new(Game::new(app, clock, callbacks(node))));
            self.finish_plugins_if_ready(node, stage);
        });
    }

    fn finish_plugins_if_ready(&self, node: &Gd<BevyApp>, stage: &mut Stage) {
        *stage = match replace(stage, Stage::Ended) {
            Stage::AwaitingPlugins(mut game) => {
                let app = &mut game.app;
                if app.plugins_state() == PluginsState::Adding {
                    // A plugin may be waiting for a task, and `Last` does not run yet.
                    #[cfg(not(target_family = "wasm"))]
                    bevy_tasks::tick_global_task_pools_on_main_thread();
                    Stage::AwaitingPlugins(game)
                } else {
                    app.finish();
                    app.cleanup();
                    let mut host = app.world_mut().non_send_mut::<GodotHost>();
                    self.script_side
                        .open(node.instance_id(), host.event_handler.take());
                    Stage::Running(game)
                }
            }
            other => other,
        };
    }

    /// Runs a part of the frame, and quits Godot if the game asks for that.
    fn play(&self, node: &Gd<BevyApp>, part: impl FnOnce(&mut Game) -> Option<AppExit>) {
        self.build_if_unbuilt(node);
        self.contain(node, |stage| {
            self.finish_plugins_if_ready(node, stage);
            if let Stage::Running(game) = stage
                && let Some(exit) = part(game)
            {
                quit(match exit {
                    AppExit::Success => 0,
                    AppExit::Error(code) => code.get().into(),
                });
                *stage = Stage::Ended;
            }
        });
    }

    /// Runs the game's code, unless it is running already. A panic in it ends the app.
    fn contain(&self, node: &Gd<BevyApp>, code: impl FnOnce(&mut Stage)) {
        let Ok(mut stage) = self.stage.try_borrow_mut() else {
            return;
        };
        let is_building = matches!(*stage, Stage::Unbuilt);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            code(&mut stage);
            if self.should_end.get() {
                if let Stage::Running(game) = &mut *stage {
                    game.exit();
                }
                drop(replace(&mut *stage, Stage::Ended));
            }
        }));
        if outcome.is_err() {
            let wreck = replace(&mut *stage, Stage::Ended);
            report::guard(|| "dropping the stopped app".into(), || drop(wreck));
        }
        let has_ended = matches!(*stage, Stage::Ended);
        drop(stage);
        if has_ended {
            self.script_side.close(node.instance_id_unchecked());
            resource_handle::release_dropped();
        }
        if let Err(payload) = outcome {
            announce_panic(node, report::panic_message(&*payload), is_building);
        }
    }
}

fn callbacks(node: &Gd<BevyApp>) -> Callbacks {
    let (stepping, quitting) = (node.clone(), node.clone());
    Callbacks {
        step_end: Box::new(move || runner(&stepping).interject(&stepping, mirror::end_step)),
        quit: Box::new(move || runner(&quitting).exit_before_teardown(&quitting)),
    }
}

fn announce_panic(node: &Gd<BevyApp>, message: &str, is_building: bool) {
    let app = report::describe(node);
    let remedy = match is_building {
        true => {
            "\nIs a plugin there twice? Add it only once, and configure one that is in a group with the group's `set`"
        }
        false => "",
    };
    if node.get_signal_connection_list("panicked").is_empty() {
        report::error(format_args!(
            "{app} stopped after a panic: {message}{remedy}\n\
             Godot will quit; connect to the node's `panicked` signal to handle this yourself"
        ));
        quit(PANIC_EXIT_CODE);
    } else {
        report::error(format_args!(
            "{app} stopped after a panic: {message}{remedy}"
        ));
        node.signals().panicked().emit(message);
    }
}

fn quit(exit_code: i32) {
    if let Some(mut tree) = scene_tree() {
        tree.quit_ex().exit_code(exit_code).done();
    }
}
