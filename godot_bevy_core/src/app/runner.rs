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
    AppError, BevyApp, GodotHost, app_builder, clock::Clock, frame::Game, scene_tree,
    script_side::ScriptSide,
};
use crate::{GodotBasePlugin, logging, mirror, plugin, report, resource_handle, setup};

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

    /// Runs `action` as a stretch of its own.
    pub fn interject(&self, node: &Gd<BevyApp>, action: fn(&mut World)) {
        self.contain(node, |stage| {
            if let Stage::Running(game) = stage {
                mirror::forget_freed_nodes(game.app.world_mut());
                action(game.app.world_mut());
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

    fn is_unbuilt(&self) -> bool {
        matches!(self.stage.try_borrow().as_deref(), Ok(Stage::Unbuilt))
    }

    fn build_unchecked(&self, node: &Gd<BevyApp>, builder: impl FnOnce(&mut App)) {
        report::forget_repeats();
        setup::note_app();
        self.contain(node, |stage| {
            let tree = scene_tree().expect("BevyApp needs a SceneTree as the main loop");
            let mut app = App::new();
            let clock = Clock::new(app.world_mut());
            app.insert_non_send(GodotHost {
                node: node.clone(),
                tree,
                event_handler: None,
            });
            {
                let _capture = logging::capture();
                builder(app.add_plugins(GodotBasePlugin));
            }
            logging::install();
            if app.get_error_handler().is_none() {
                app.set_error_handler(logging::log_error);
            }
            plugin::add_missing_bevy_plugins(&mut app);
            *stage = Stage::AwaitingPlugins(Box::new(Game::new(app, clock)));
            self.finish_plugins_if_ready(stage);
        });
    }

    fn finish_plugins_if_ready(&self, stage: &mut Stage) {
        *stage = match replace(stage, Stage::Ended) {
            Stage::AwaitingPlugins(mut game) => {
                let app = &mut game.app;
                if app.plugins_state() == PluginsState::Adding {
                    Stage::AwaitingPlugins(game)
                } else {
                    app.finish();
                    app.cleanup();
                    let mut host = app.world_mut().non_send_mut::<GodotHost>();
                    self.script_side.open(host.event_handler.take());
                    Stage::Running(game)
                }
            }
            other => other,
        };
    }

    /// Runs a stretch of schedules, and quits Godot if they ask for that.
    fn play(&self, node: &Gd<BevyApp>, stretch: impl FnOnce(&mut Game) -> Option<AppExit>) {
        self.build_if_unbuilt(node);
        self.contain(node, |stage| {
            self.finish_plugins_if_ready(stage);
            if let Stage::Running(game) = stage
                && let Some(exit) = stretch(game)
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
            self.script_side.close();
            resource_handle::release_dropped();
        }
        if let Err(payload) = outcome {
            announce_panic(node, report::panic_message(&*payload));
        }
    }
}

fn announce_panic(node: &Gd<BevyApp>, message: &str) {
    let (app, remedy) = (report::describe(node), setup::remedy(message));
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
