//! Hears the clicks that a `SubViewport` keeps for its object picking.
//!
//! Such a viewport marks a click as handled once its own scripts have passed it over, so the main
//! window never offers it to `_unhandled_input`.

use std::{cell::RefCell, rc::Rc};

use godot::{
    classes::{Input, InputEvent, SubViewport, input::MouseMode},
    prelude::*,
};
use godot_bevy_core::{NewEntity, NodeRow};

use crate::listener::{BevyInputListener, Helper, Listening};

/// The row of a `SubViewport`.
pub(crate) struct Relay(
    #[expect(dead_code, reason = "it is freed with the row")] Helper<BevyInputRelay>,
);

impl NodeRow for Relay {
    type Class = SubViewport;
}

impl Relay {
    pub fn open(viewport: &Gd<SubViewport>, entity: &mut NewEntity) -> Option<Self> {
        let listener = entity.world().non_send::<Listening>().0.clone();
        let relay = Gd::from_init_fn(|base| BevyInputRelay { base, listener });
        Some(Self(Helper::add(relay, viewport.clone().upcast_mut())))
    }
}

/// Hears input in a `SubViewport` for a `BevyApp`.
#[derive(GodotClass)]
#[class(no_init, internal, base = Node)]
pub(crate) struct BevyInputRelay {
    base: Base<Node>,
    listener: Rc<RefCell<Option<Helper<BevyInputListener>>>>,
}

#[godot_api]
impl INode for BevyInputRelay {
    fn unhandled_input(&mut self, event: Gd<InputEvent>) {
        // Elsewhere, a script has pushed the event, and the window does not know of it.
        let is_kept = self.base().get_viewport().is_some_and(|it| {
            it.get_physics_object_picking()
                && (it.get_parent()).is_some_and(|it| it.is_class("SubViewportContainer"))
        });
        if is_kept
            && event.is_class("InputEventMouseButton")
            && Input::singleton().get_mouse_mode() != MouseMode::CAPTURED
            && let Some(mut listener) = self.listener.borrow().as_ref().and_then(Helper::get)
        {
            listener.bind_mut().hear(event, true);
        }
    }
}
