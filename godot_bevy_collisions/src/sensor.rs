//! Listens to one area or rigid body.

use godot::{
    classes::{Area2D, Area3D, RigidBody2D, RigidBody3D},
    prelude::*,
};
use godot_bevy_core::{GodotNodeHandle, report};

/// A rigid body reports no more contact points than it has room for, and by default it has none.
const CONTACT_POINTS: i32 = 16;

#[derive(Clone, Copy)]
pub(crate) enum Report {
    Entered(GodotNodeHandle),
    Exited(GodotNodeHandle),
    /// Whatever it touched has ended, without a signal for each.
    AllExited,
    /// The entity has lost `DetectCollisions`, so its earlier reports no longer count.
    Cancelled,
}

/// It is disconnected when this is dropped.
pub(crate) struct Sensor {
    node: Gd<Node>,
    connections: Vec<(&'static str, Callable)>,
}

impl Sensor {
    /// Tells `note` what the node touches now, and of every change from here on.
    pub fn attach(node: Gd<Node>, note: impl Fn(Report) + Clone + 'static) -> Self {
        let mut sensor = Self {
            node,
            connections: Vec::new(),
        };
        let entered = |node: Gd<Node>| note(Report::Entered(GodotNodeHandle::new(node)));
        macro_rules! area {
            ($area:ident) => {{
                sensor.listen(&["body_entered", "area_entered"], Report::Entered, &note);
                sensor.listen(&["body_exited", "area_exited"], Report::Exited, &note);
                if !$area.is_monitoring() {
                    sensor.warn(
                        "its `monitoring` is off. Turn that on, and disable its shapes instead",
                    );
                } else if $area.is_inside_tree() {
                    $area
                        .get_overlapping_bodies()
                        .iter_shared()
                        .for_each(|it| entered(it.upcast()));
                    $area
                        .get_overlapping_areas()
                        .iter_shared()
                        .for_each(|it| entered(it.upcast()));
                }
            }};
        }
        macro_rules! body {
            ($body:ident) => {{
                $body.set_contact_monitor(true);
                if $body.get_max_contacts_reported() == 0 {
                    $body.set_max_contacts_reported(CONTACT_POINTS);
                }
                sensor.listen(&["body_entered"], Report::Entered, &note);
                sensor.listen(&["body_exited"], Report::Exited, &note);
                $body
                    .get_colliding_bodies()
                    .iter_shared()
                    .for_each(|it| entered(it.upcast()));
                // That is the only sign that `contact_monitor` was turned off.
                let note = note.clone();
                let check = Callable::from_fn("collision", move |_| {
                    if !$body.is_contact_monitor_enabled() {
                        note(Report::AllExited);
                    }
                });
                sensor.connect("property_list_changed", check);
            }};
        }
        match_class! { sensor.node.clone(),
            area @ Area2D => area!(area),
            area @ Area3D => area!(area),
            mut body @ RigidBody2D => body!(body),
            mut body @ RigidBody3D => body!(body),
            _ => sensor.warn("it is neither an area nor a rigid body. Put `DetectCollisions` on an area under it"),
        }
        sensor
    }

    fn listen(
        &mut self,
        signals: &[&'static str],
        to_report: fn(GodotNodeHandle) -> Report,
        note: &(impl Fn(Report) + Clone + 'static),
    ) {
        let note = note.clone();
        let callable = Callable::from_fn("collision", move |arguments| {
            // An earlier listener may have freed it.
            if let Some(other) = arguments.first().and_then(|it| it.object_id_unchecked()) {
                note(to_report(GodotNodeHandle::from_instance_id(other)));
            }
        });
        for signal in signals {
            self.connect(signal, callable.clone());
        }
    }

    fn connect(&mut self, signal: &'static str, callable: Callable) {
        self.node.connect(signal, &callable);
        self.connections.push((signal, callable));
    }

    fn warn(&self, reason: &str) {
        report::warn_in_series(reason, || {
            let node = report::describe(&self.node);
            format!("{node} cannot detect collisions, because {reason}")
        });
    }
}

impl Drop for Sensor {
    fn drop(&mut self) {
        if self.node.is_instance_valid() {
            for (signal, callable) in &self.connections {
                self.node.disconnect(*signal, callable);
            }
        }
    }
}
