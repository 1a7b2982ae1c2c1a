//! Listens to one area or rigid body.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashSet;
use godot::prelude::*;
use godot_bevy_core::report;

use crate::{
    detector::{self, Detector, Flaw, Step},
    pairs::{Change, Evidence, Pairs},
    steps::Steps,
};

/// It is disconnected when this is dropped.
pub(crate) struct Sensor {
    node: Gd<Node>,
    connections: Vec<(&'static str, Callable)>,
    listener: Rc<Listener>,
}

/// The part that Godot's signals reach, at any moment. It never runs the game's code.
pub(crate) struct Listener {
    entity: Entity,
    steps: Rc<Steps>,
    state: RefCell<State>,
    /// Whether [`Steps`] has it among the unsettled.
    is_queued: Cell<bool>,
}

struct State {
    detector: Box<dyn Detector>,
    pairs: Pairs,
}

impl Sensor {
    /// `None` for a node that can never report.
    pub fn attach(node: &Gd<Node>, entity: Entity, steps: Rc<Steps>) -> Option<Self> {
        let mut detector = detector::new(node).map_err(|it| warn(node, it)).ok()?;
        let listed = detector.start().map_err(|it| warn(node, it));
        let (is_area, mut pairs) = (detector.is_area(), Pairs::default());
        pairs.ask_for_survey();
        let listener = Rc::new(Listener {
            entity,
            steps,
            state: RefCell::new(State { detector, pairs }),
            is_queued: Cell::new(false),
        });
        // Godot's list keeps a node that has left the tree.
        for other in (listed.into_iter().flatten()).filter(|&it| is_in_tree(it)) {
            listener.edit(|it| it.pairs.list(other, false));
        }

        let mut sensor = Self {
            node: node.clone(),
            connections: Vec::new(),
            listener,
        };
        let kinds = if is_area { 2 } else { 1 };
        sensor.listen(&["body_entered", "area_entered"][..kinds], Listener::enter);
        sensor.listen(&["body_exited", "area_exited"][..kinds], Listener::exit);
        sensor.connect(&["tree_exiting"], |it, _| it.part_all(true));
        if !is_area {
            // That is the only sign that `contact_monitor` was turned off.
            let node = node.clone();
            sensor.connect(&["property_list_changed"], move |it, _| {
                if !node.get("contact_monitor").booleanize() {
                    it.part_all(false);
                }
            });
        }
        Some(sensor)
    }

    pub fn begin_step(&self, step: Step) {
        (self.listener).edit(|it| it.detector.begin_step(&mut it.pairs, step));
    }

    fn listen(&mut self, signals: &[&'static str], note: fn(&Rc<Listener>, InstanceId, bool)) {
        self.connect(signals, move |listener, arguments| {
            // An earlier listener may have freed it.
            if let Some(other) = arguments.first().and_then(|it| it.object_id_unchecked()) {
                note(listener, other, listener.steps.is_physics_reporting());
            }
        });
    }

    fn connect(
        &mut self,
        signals: &[&'static str],
        call: impl Fn(&Rc<Listener>, &[&Variant]) + 'static,
    ) {
        let listener = self.listener.clone();
        let callable = Callable::from_fn("collision", move |it| call(&listener, it));
        for &signal in signals {
            self.node.connect(signal, &callable);
            self.connections.push((signal, callable.clone()));
        }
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

impl Listener {
    /// Returns whether the next step has to settle it too.
    pub fn settle(&self) -> bool {
        let State { detector, pairs } = &mut *self.state.borrow_mut();
        detector.end_step(pairs);
        pairs.settle(&mut Server(&mut **detector, &self.steps), |it| {
            self.note(it);
        });
        self.is_queued.set(!pairs.is_settled());
        self.is_queued.get()
    }

    pub fn part_from(&self, departed: &HashSet<InstanceId>) {
        (self.state.borrow_mut().pairs).part_from(departed, |it| self.note(it));
    }

    fn enter(self: &Rc<Self>, other: InstanceId, is_from_physics: bool) {
        if !is_from_physics {
            self.steps.note_arrival(other);
        }
        self.edit(|it| it.pairs.list(other, is_from_physics));
    }

    fn exit(self: &Rc<Self>, other: InstanceId, is_from_physics: bool) {
        self.edit(|it| {
            it.pairs.unlist(other, is_from_physics, |it| self.note(it));
            // Jolt does not report again if `monitoring` is back on within the step.
            if !is_from_physics && it.detector.is_blind() {
                it.pairs.ask_for_survey();
            }
        });
    }

    fn part_all(self: &Rc<Self>, keeps_list: bool) {
        (self.steps.overlaps.borrow_mut()).note_departure(None, Some(self.entity));
        self.edit(|it| {
            it.detector.forget_place();
            it.pairs.part_all(keeps_list, |it| self.note(it));
        });
    }

    #[inline]
    fn edit(self: &Rc<Self>, edit: impl FnOnce(&mut State)) {
        let state = &mut *self.state.borrow_mut();
        edit(state);
        if !state.pairs.is_settled() && !self.is_queued.replace(true) {
            self.steps.settle_later(Rc::downgrade(self));
        }
    }

    fn note(&self, change: Change) {
        self.steps.reports.push(self.entity, change.into());
    }
}

struct Server<'a>(&'a mut dyn Detector, &'a Steps);

impl Evidence for Server<'_> {
    fn confirms_start(&mut self, other: InstanceId) -> bool {
        let Self(detector, steps) = self;
        detector.confirms_start(other, steps.past_of(other), steps.delta())
    }

    fn confirms_end(&mut self, other: InstanceId) -> bool {
        self.0.confirms_end(other)
    }
}

fn is_in_tree(node: InstanceId) -> bool {
    Gd::<Node>::try_from_instance_id(node).is_ok_and(|it| it.is_inside_tree())
}

pub(crate) fn warn(node: &Gd<Node>, flaw: Flaw) {
    report::warn_in_series(flaw.to_string(), || {
        let node = report::describe(node);
        format!("{node} cannot detect collisions, because {flaw}")
    });
}
