//! The node through which an app hears Godot's input.

use std::{cell::RefCell, rc::Rc};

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
    let shared = world.non_send::<Listening>().0.clone();
    // The game may have freed its `BevyApp`'s children.
    let existing = shared.borrow().as_ref().and_then(Helper::get);
    let mut listener = existing.unwrap_or_else(|| {
        let (listener, host) = (
            BevyInputListener::new_alloc(),
            world.non_send::<GodotHost>(),
        );
        shared.replace(Some(Helper::add(
            listener.clone(),
            host.node().upcast_mut(),
        )));
        (host.tree()).connect("physics_frame", &listener.callable("begin_step"));
        // Unlike `_input`, this comes before any script can handle the event.
        if let Some(mut window) = host.tree().get_root() {
            window.connect("window_input", &listener.callable("hear_any"));
        }
        listener
    });
    let mut listener = listener.bind_mut();
    listener
        .actions
        .deliver(&mut world.resource_mut::<GodotActions>());
    listener.devices.deliver(world, is_paused);
}

/// The app's listener, from its first frame on.
#[derive(Default)]
pub(crate) struct Listening(pub Rc<RefCell<Option<Helper<BevyInputListener>>>>);

/// A hidden node, which is the last of its viewport to hear input. It is freed with this.
pub(crate) struct Helper<T: Inherits<Node>>(Gd<T>);

impl<T: Inherits<Node>> Helper<T> {
    pub fn add(helper: Gd<T>, parent: &mut Node) -> Self {
        let mut node = helper.clone().upcast::<Node>();
        node.set_meta(EXCLUDE_META, &true.to_variant());
        node.set_process_mode(ProcessMode::ALWAYS);
        (parent.add_child_ex(&node).internal(InternalMode::FRONT)).done();
        Self(helper)
    }

    pub fn get(&self) -> Option<Gd<T>> {
        self.0.is_instance_valid().then(|| self.0.clone())
    }
}

impl<T: Inherits<Node>> Drop for Helper<T> {
    fn drop(&mut self) {
        if let Some(helper) = self.get() {
            helper.upcast::<Node>().queue_free();
        }
    }
}

/// Hears input for a `BevyApp`.
#[derive(GodotClass)]
#[class(init, internal, base = Node)]
pub(crate) struct BevyInputListener {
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

    #[func]
    fn begin_step(&mut self) {
        self.actions.catch_up_with_scripts();
    }

    pub fn hear(&mut self, event: Gd<InputEvent>, is_unhandled: bool) {
        self.actions.hear(&event, is_unhandled);
        self.devices.hear(event, is_unhandled);
    }
}
