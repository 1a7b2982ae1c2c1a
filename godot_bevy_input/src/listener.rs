//! The node through which an app hears Godot's input.

use bevy_ecs::prelude::*;
use godot::{
    classes::{
        InputEvent,
        node::{InternalMode, ProcessMode},
        notify::NodeNotification,
    },
    prelude::*,
};
use godot_bevy_core::{EXCLUDE_META, GodotHost};

use crate::{GodotActions, devices::Devices, input_map::ActionTracker};

/// Hands over what has happened since the last frame.
pub(crate) fn collect(world: &mut World, is_paused: bool) {
    // The game may have freed its `BevyApp`'s children.
    if !world
        .get_non_send()
        .is_some_and(|it: &Listening| it.0.is_instance_valid())
    {
        let listening = Listening::start(world.non_send());
        world.insert_non_send(listening);
    }
    let mut listener = world.non_send::<Listening>().0.clone();
    let mut listener = listener.bind_mut();
    listener
        .actions
        .deliver(&mut world.resource_mut::<GodotActions>());
    listener.devices.deliver(world, is_paused);
}

/// The app's listener, which is freed with the app.
struct Listening(Gd<BevyInputListener>);

impl Listening {
    fn start(host: &GodotHost) -> Self {
        let mut listener = BevyInputListener::new_alloc();
        listener.set_meta(EXCLUDE_META, &true.to_variant());
        listener.set_process_mode(ProcessMode::ALWAYS);
        let mut app = host.node();
        app.add_child_ex(&listener)
            .internal(InternalMode::FRONT)
            .done();
        // Unlike `_input`, this comes before any script can handle the event.
        if let Some(mut window) = host.tree().get_root() {
            window.connect("window_input", &listener.callable("hear_any"));
        }
        Self(listener)
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        if self.0.is_instance_valid() {
            self.0.queue_free();
        }
    }
}

/// Hears input for a `BevyApp`.
#[derive(GodotClass)]
#[class(init, internal, base = Node)]
struct BevyInputListener {
    #[init(val = ActionTracker::new())]
    actions: ActionTracker,
    devices: Devices,
}

#[godot_api]
impl INode for BevyInputListener {
    fn unhandled_input(&mut self, event: Gd<InputEvent>) {
        self.hear(event, true);
    }

    fn on_notification(&mut self, what: NodeNotification) {
        use NodeNotification as N;
        match what {
            N::WM_WINDOW_FOCUS_IN => self.actions.set_focus(true),
            N::WM_WINDOW_FOCUS_OUT | N::APPLICATION_PAUSED => {
                self.actions.set_focus(false);
                self.devices.lose_focus();
            }
            N::APPLICATION_RESUMED => self.actions.set_focus(true),
            _ => {}
        }
    }
}

#[godot_api]
impl BevyInputListener {
    #[func]
    fn hear_any(&mut self, event: Gd<InputEvent>) {
        self.hear(event, false);
    }

    fn hear(&mut self, event: Gd<InputEvent>, is_unhandled: bool) {
        self.actions.hear(&event, is_unhandled);
        self.devices.hear(event, is_unhandled);
    }
}
