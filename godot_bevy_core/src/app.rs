//! The node that hosts a Bevy app.

mod clock;
mod directory;
mod executors;
mod frame;
mod halves;
mod host;
mod payload;
mod plugin;
mod runner;
mod script_side;
pub mod setup;

use std::{cell::Cell, rc::Rc};

use bevy_app::App;
use bevy_ecs::world::World;
use godot::{
    classes::{ClassDb, node::ProcessMode, notify::NodeNotification},
    init::is_main_thread,
    prelude::*,
};
use parking_lot::Mutex;

pub use host::GodotHost;
use payload::Payload;
pub use plugin::{GodotBasePlugin, IntakeSet, NodeWriteSet};
use runner::Runner;
pub use script_side::EventHandler;

use crate::{
    basics::{
        engine::{has_engine, root, scene_tree},
        report, resource_handle,
    },
    mirror::GodotNodeHandle,
};

/// Runs a Bevy app, with its own world, in step with Godot's frames.
///
/// Add it as an autoload named `BevyAppSingleton`. It builds its app as it enters the tree, with the
/// function that has `#[bevy_app]`, and keeps running while the tree is paused.
///
/// ```
/// # use godot_bevy_core::prelude::*;
/// // In a node's method, between Bevy's schedules.
/// fn mirrored_nodes() -> Option<usize> {
///     let app = BevyApp::try_singleton()?;
///     BevyApp::with_world(&app, |world| world.resource::<NodeEntityIndex>().len()).ok()
/// }
/// ```
#[derive(GodotClass)]
#[class(base = Node)]
pub struct BevyApp {
    base: Base<Node>,
    runner: Rc<Runner>,
}

#[godot_api]
impl INode for BevyApp {
    fn init(base: Base<Node>) -> Self {
        Self {
            base,
            runner: Rc::default(),
        }
    }

    // These take no bind, so that systems and the scripts they call can use the node.
    #[func(gd_self)]
    fn physics_process(this: Gd<Self>, delta: f64) {
        mark_served(&this).physics_step(&this, delta);
    }

    #[func(gd_self)]
    fn process(this: Gd<Self>, delta: f64) {
        mark_served(&this).render_frame(&this, delta);
    }

    fn on_get(&self, property: StringName) -> Option<Variant> {
        // Godot asks for its own properties here too.
        let is_native = || {
            !ClassDb::singleton()
                .class_get_property_getter("Node", &property)
                .is_empty()
        };
        if is_main_thread() && self.runner.is_unbuilt() && is_native() {
            return None;
        }
        self.get_feature(property).map(|it| it.to_variant())
    }

    // A script on this node replaces the callbacks that it defines, but not the notifications.
    fn on_notification(&mut self, what: NodeNotification) {
        use NodeNotification as N;
        match what {
            N::PROCESS | N::PHYSICS_PROCESS if self.runner.was_served.take() => return,
            N::PROCESS | N::PHYSICS_PROCESS | N::ENTER_TREE | N::READY | N::PREDELETE => {}
            _ => return,
        }
        let (this, runner) = (self.to_gd(), self.runner.clone());
        // This guard lifts the bind on `self`.
        let mut base = self.base_mut();
        match what {
            N::ENTER_TREE => {
                directory::add_runner(this.instance_id(), &runner);
                // Not in `init`, which the editor does not run: it would save `Inherit` as a choice.
                if base.get_process_mode() == ProcessMode::INHERIT {
                    base.set_process_mode(ProcessMode::ALWAYS);
                }
                runner.build_if_unbuilt(&this);
            }
            N::READY => Self::end_when_godot_quits(&this),
            N::PROCESS => runner.render_frame(&this, base.get_process_delta_time()),
            N::PHYSICS_PROCESS => runner.physics_step(&this, base.get_physics_process_delta_time()),
            _predelete => {
                if runner.is_busy() {
                    // Godot is inside one of this node's callbacks, and would use it after that.
                    base.cancel_free();
                    base.queue_free();
                }
                runner.end(&this);
                if IS_QUITTING.get() {
                    resource_handle::release_all();
                }
            }
        }
    }
}

#[godot_api]
impl BevyApp {
    /// A system panicked, and the app has stopped. With nothing connected, Godot quits with
    /// code 101.
    #[signal]
    pub fn panicked(message: GString);

    /// Sends the event that Rust registered as `name`. Observers get it at the start of Bevy's
    /// next frame. Returns whether it was accepted.
    #[func(gd_self, rename = send_event)]
    fn send_script_event(
        this: Gd<Self>,
        name: StringName,
        #[opt(default = Payload::none())] payload: Payload,
    ) -> bool {
        script_side::forward(&this, name, payload.0, |to, name, it| to.send(name, it))
    }

    /// Sends the entity event that Rust registered as `name` to the entity of `node`. Returns
    /// whether it was accepted.
    // It takes a `Variant`, because gdext would abort the script over an argument of another type.
    #[func(gd_self, rename = send_event_to)]
    fn send_script_event_to(
        this: Gd<Self>,
        node: Variant,
        name: StringName,
        #[opt(default = Payload::none())] payload: Payload,
    ) -> bool {
        // A freed object is false. This takes far fewer engine calls than making a `Gd`.
        let id = node.booleanize().then(|| node.object_id()).flatten();
        let Some(node) = id.map(GodotNodeHandle::from_instance_id) else {
            report::warn(format_args!(
                "the event `{name}` was dropped: the first argument of `send_event_to` must be a \
                 node that has not been freed"
            ));
            return false;
        };
        script_side::forward(&this, name, payload.0, move |to, name, it| {
            to.send_to(node, name, it)
        })
    }

    /// Sends one event for each element of an array or a packed array. Returns whether all were
    /// accepted.
    #[func(gd_self, rename = send_events)]
    fn send_script_events(this: Gd<Self>, name: StringName, payloads: Variant) -> bool {
        script_side::forward(&this, name, payloads, |to, name, it| to.send_many(name, it))
    }

    /// The object that a plugin published as `name`, or null. It is also the property `name`.
    #[func]
    pub fn get_feature(&self, name: StringName) -> Option<Gd<Object>> {
        // After a restart, and so in every test, a script may ask before the next frame.
        if is_main_thread() && self.runner.is_unbuilt() && self.base().is_inside_tree() {
            self.runner.build_if_unbuilt(&self.to_gd());
        }
        self.runner.script_side.feature(&name.to_string())
    }
}

impl BevyApp {
    /// The name under which [`try_singleton`](Self::try_singleton) looks for the autoload.
    pub const SINGLETON_NAME: &str = "BevyAppSingleton";

    /// The `/root/BevyAppSingleton` autoload, if there is one.
    pub fn try_singleton() -> Option<Gd<Self>> {
        if !has_engine() {
            return None;
        }
        root(&scene_tree()?)?.try_get_node_as(Self::SINGLETON_NAME)
    }

    /// Builds this node's app now, with `builder` in place of the `#[bevy_app]` function.
    ///
    /// Call it before the node enters the tree, or after [`restart`](Self::restart).
    pub fn build_with(this: &Gd<Self>, builder: impl FnOnce(&mut App)) -> Result<(), AppError> {
        runner(this).build(this, builder)
    }

    /// Ends this node's app as if the node had been freed. A new one is built by the next frame, or
    /// when a script asks for a feature such as `events`.
    pub fn restart(this: &Gd<Self>) -> Result<(), AppError> {
        let old = runner(this);
        if old.is_busy() {
            return Err(AppError::Busy);
        }
        old.end(this);
        let new = Rc::default();
        directory::add_runner(this.instance_id(), &new);
        this.clone().bind_mut().runner = new;
        Ok(())
    }

    /// Lends out the app's world, between its schedules.
    pub fn with_world<R>(
        this: &Gd<Self>,
        action: impl FnOnce(&mut World) -> R,
    ) -> Result<R, AppError> {
        runner(this).with_world(action)
    }

    /// Calls `action` with the app's [`EventHandler`], and returns what it returns.
    ///
    /// Until the app is built, `action` waits in line with the events that scripts send, and this
    /// returns `true`. If the app has no handler of type `H`, it reports that and returns `false`.
    #[inline]
    pub fn with_event_handler<H: EventHandler>(
        &self,
        action: impl FnOnce(&H) -> bool + 'static,
    ) -> bool {
        self.runner.script_side.call(script_side::typed(action))
    }

    /// [`with_event_handler`](Self::with_event_handler) without a bind. It returns `false` if the
    /// node has been freed.
    #[inline]
    pub fn with_event_handler_of<H: EventHandler>(
        this: &Gd<Self>,
        action: impl FnOnce(&H) -> bool + 'static,
    ) -> bool {
        match directory::handler(this.instance_id_unchecked()) {
            Some(handler) => script_side::typed(action)(Some(&*handler)),
            None => this.is_instance_valid() && this.bind().with_event_handler(action),
        }
    }

    /// The root is the last to leave the tree, and until then all nodes are alive.
    fn end_when_godot_quits(this: &Gd<Self>) {
        let app = this.clone();
        let end = this.linked_callable("end_bevy_app", move |_| {
            IS_QUITTING.set(true);
            runner(&app).end(&app);
        });
        if let Some(mut root) = root(&this.get_tree()) {
            root.connect("tree_exiting", &end);
        }
    }
}

/// Why a [`BevyApp`] could not do what was asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum AppError {
    /// The call came from inside the app's own schedules.
    #[error("the BevyApp is running its schedules; defer the call until they have ended")]
    Busy,
    /// The app has no world.
    #[error("the BevyApp is not built yet, or has stopped")]
    NotRunning,
    /// An app can be built only once.
    #[error("the BevyApp is already built; call `BevyApp::restart` first")]
    AlreadyBuilt,
}

/// Sets the function that builds each [`BevyApp`]'s app. A second call replaces the first.
///
/// `#[bevy_app]` calls this. A crate with its own `ExtensionLibrary` calls it from `on_stage_init`.
pub fn set_app_builder(builder: fn(&mut App)) {
    *APP_BUILDER.lock() = builder;
}

fn app_builder() -> fn(&mut App) {
    *APP_BUILDER.lock()
}

static APP_BUILDER: Mutex<fn(&mut App)> = Mutex::new(|_| {
    report::error(
        "BevyApp has no game to run: call `set_app_builder` in your `ExtensionLibrary`, \
         or replace that with `#[bevy_app]` on the function that builds the app",
    );
});

thread_local! {
    static IS_QUITTING: Cell<bool> = const { Cell::new(false) };
}

fn runner(app: &Gd<BevyApp>) -> Rc<Runner> {
    directory::runner(app.instance_id_unchecked()).unwrap_or_else(|| app.bind().runner.clone())
}

fn mark_served(app: &Gd<BevyApp>) -> Rc<Runner> {
    let runner = runner(app);
    runner.was_served.set(true);
    runner
}
