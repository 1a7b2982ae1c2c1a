//! Follows Godot's physics steps, which go on even while Bevy's fixed schedules do not.
//!
//! A step begins with the report of the last one: Godot emits the detectors' signals, and then
//! `physics_frame`. Physics runs at its very end.

use std::{
    cell::{Cell, RefCell},
    mem::take,
    rc::{Rc, Weak},
};

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashSet;
use godot::{classes::Engine, prelude::*};
use godot_bevy_core::{GodotHost, NodeTable, announce_moves};

use crate::{
    FixedScenery, Touched,
    detector::Step,
    movers::{Mover, Past},
    overlaps::Overlaps,
    reports::Reports,
    sensor::{Listener, Sensor},
};

/// What all sensors share. The world has it as an `Rc<Steps>`, unless there is no engine.
pub(crate) struct Steps {
    pub reports: Reports,
    pub overlaps: RefCell<Overlaps>,
    engine: Gd<Engine>,
    tree: Gd<SceneTree>,
    on_physics_frame: Callable,
    on_node_removed: Callable,
    /// The numbers of the last step whose report has ended, and of the last that had a signal.
    reported: Cell<u64>,
    signalled: Cell<u64>,
    /// The number and the delta of the last step in which physics has run.
    simulated: Cell<(u64, real)>,
    unsettled: RefCell<Vec<Weak<Listener>>>,
    /// Nodes that have left the tree while a listener was unsettled.
    departed: RefCell<HashSet<InstanceId>>,
    hears_departures: Cell<bool>,
    /// Bodies that have entered the tree since physics ran, and those that had just before it did.
    arriving: RefCell<HashSet<InstanceId>>,
    arrived: RefCell<HashSet<InstanceId>>,
    /// Kinematic bodies that the step before the last has not moved.
    resting: RefCell<HashSet<InstanceId>>,
}

impl Steps {
    pub fn new(host: &GodotHost) -> Rc<Self> {
        let (engine, mut tree) = (Engine::singleton(), host.tree());
        let steps = Rc::new_cyclic(|steps: &Weak<Self>| {
            let callable = |call: fn(&Self, &[&Variant])| {
                let steps = steps.clone();
                Callable::from_fn("collisions", move |arguments| {
                    steps.upgrade().inspect(|it| call(it, arguments));
                })
            };
            Self {
                reports: Reports::default(),
                overlaps: RefCell::default(),
                tree: tree.clone(),
                on_physics_frame: callable(|it, _| it.settle()),
                on_node_removed: callable(|it, node| {
                    let node = node[0].object_id_unchecked();
                    it.departed.borrow_mut().extend(node);
                    (it.overlaps.borrow_mut()).note_departure(node.map(Touched::Node), None);
                }),
                departed: RefCell::default(),
                hears_departures: Cell::new(false),
                reported: Cell::new(engine.get_physics_frames()),
                engine,
                signalled: Cell::default(),
                simulated: Cell::default(),
                unsettled: RefCell::default(),
                arriving: RefCell::default(),
                arrived: RefCell::default(),
                resting: RefCell::default(),
            }
        });
        tree.connect("physics_frame", &steps.on_physics_frame);
        steps
    }

    /// For a signal that is being emitted. If not physics, a change of the tree has caused it.
    pub fn is_physics_reporting(&self) -> bool {
        let step = self.engine.get_physics_frames();
        self.signalled.set(step);
        step != self.reported.get()
    }

    pub fn settle_later(&self, listener: Weak<Listener>) {
        self.unsettled.borrow_mut().push(listener);
    }

    pub fn note_arrival(&self, body: InstanceId) {
        self.arriving.borrow_mut().insert(body);
    }

    pub fn set_resting(&self, body: InstanceId, is_resting: bool) {
        match is_resting {
            true => self.resting.borrow_mut().insert(body),
            false => self.resting.borrow_mut().remove(&body),
        };
    }

    pub fn past_of(&self, body: InstanceId) -> Past {
        if self.arrived.borrow().contains(&body) {
            Past::Absent
        } else if self.resting.borrow().contains(&body) {
            Past::Resting
        } else {
            Past::Moving
        }
    }

    pub fn delta(&self) -> real {
        self.simulated.get().1
    }

    pub fn apply_departures(&self) {
        let departed = self.departed.take();
        if !departed.is_empty() {
            let mut unsettled = self.unsettled.borrow_mut();
            unsettled.retain(|it| it.upgrade().inspect(|it| it.part_from(&departed)).is_some());
        }
    }

    /// The signal costs every node that leaves the tree, so it is connected only while it matters.
    pub fn hear_departures_if_needed(&self) {
        self.hear_departures(
            !self.unsettled.borrow().is_empty() || self.overlaps.borrow().has_nodes,
        );
    }

    fn hear_departures(&self, is_wanted: bool) {
        if self.hears_departures.replace(is_wanted) != is_wanted {
            let mut tree = self.tree.clone();
            match is_wanted {
                true => _ = tree.connect("node_removed", &self.on_node_removed),
                false => tree.disconnect("node_removed", &self.on_node_removed),
            }
        }
    }

    fn settle(&self) {
        let step = self.engine.get_physics_frames();
        self.reported.set(step);
        self.reports.limit();
        self.apply_departures();
        // A handler of the report may have paused the game.
        if !self.tree.is_paused() || self.signalled.get() == step {
            (self.unsettled.borrow_mut()).retain(|it| it.upgrade().is_some_and(|it| it.settle()));
            self.hear_departures_if_needed();
        }
    }
}

impl Drop for Steps {
    fn drop(&mut self) {
        if self.tree.is_instance_valid() {
            self.hear_departures(false);
            self.tree
                .disconnect("physics_frame", &self.on_physics_frame);
        }
    }
}

/// Runs when the step's scripts have, so that the sensors see what physics is about to.
pub(crate) fn before_physics(world: &mut World) {
    let steps = world.non_send::<Rc<Steps>>().clone();
    announce_moves(world);
    steps.apply_departures();
    if steps.tree.is_paused() {
        (steps.unsettled.borrow_mut()).retain(|it| it.strong_count() > 0);
        return (steps.arriving.borrow_mut()).retain(|it| it.lookup_validity());
    }
    let step = steps.engine.get_physics_frames();
    let delta = (world.non_send::<GodotHost>().node()).get_physics_process_delta_time() as real;
    let is_again = steps.simulated.replace((step, delta)).0 == step;
    let arriving = take(&mut *steps.arriving.borrow_mut());
    match is_again {
        true => steps.arrived.borrow_mut().extend(arriving),
        false => _ = steps.arrived.replace(arriving),
    }
    NodeTable::<Sensor>::scope(&mut world.into(), |sensors, world| {
        for (entity, sensor, _) in sensors.iter_mut() {
            sensor.begin_step(Step {
                delta,
                is_again,
                is_scenery_fixed: world.get::<FixedScenery>(entity).is_some(),
            });
        }
    });
    if !is_again {
        for (_, mover, _) in world.non_send_mut::<NodeTable<Mover>>().iter_mut() {
            mover.begin_step(&steps);
        }
    }
    steps.hear_departures_if_needed();
}
