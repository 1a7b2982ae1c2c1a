//! Listens to the scene tree: to its nodes, and to the ends of its steps and frames.
//!
//! No signal tells when a step ends or when Godot begins to quit, but each time Godot frees its
//! queued nodes. So the watcher always keeps an action at the front of that queue.

use std::{
    cell::Cell,
    rc::{Rc, Weak},
};

use bevy_ecs::prelude::*;
use godot::{classes::Engine, prelude::*};

use super::{
    journal::Journal,
    node_cache::{InTree, NodeCache},
    timeline::Timeline,
};
use crate::basics::engine::{children, join_deletion_queue, root, scene_tree};

/// What the app does at moments that only the watcher sees.
pub struct Callbacks {
    /// A physics step's scripts and timers have run, and its physics has not.
    pub step_end: Box<dyn Fn()>,
    /// Godot is quitting, and no node has left the tree for that yet.
    pub quit: Box<dyn Fn()>,
}

/// In the world once its app has started inside Godot.
#[derive(Clone)]
pub(super) struct Watcher(pub Rc<Watch>);

pub(super) struct Watch {
    pub journal: Journal,
    pub in_tree: InTree,
    pub timeline: Timeline,
    /// Whether this frame's batch has run. While that is gated, steps mirror nothing either.
    pub has_applied: Cell<bool>,
    tree: Gd<SceneTree>,
    engine: Gd<Engine>,
    callbacks: Callbacks,
    connections: [(&'static str, Callable); 4],
    after_deletions: Callable,
    step_end: Callable,
    /// The physics step that has just ended, until a node is added.
    ended_step: Cell<Option<u64>>,
    processed_frame: Cell<u64>,
}

impl Watcher {
    /// Starts with every node of the tree noted as having entered it.
    pub fn new(world: &World, callbacks: Callbacks) -> Self {
        let engine = Engine::singleton();
        let mut tree = scene_tree().expect("the app was built with a tree");
        let watch = Rc::new_cyclic(|watch| Watch {
            journal: Journal::default(),
            in_tree: world.non_send::<NodeCache>().in_tree.clone(),
            timeline: world.resource::<Timeline>().clone(),
            has_applied: Cell::new(false),
            tree: tree.clone(),
            callbacks,
            connections: [
                ("node_added", on_node(watch, Watch::entered)),
                ("node_removed", on_node(watch, Watch::left)),
                (
                    "node_renamed",
                    on_node(watch, |it, id| it.journal.renamed(id)),
                ),
                ("process_frame", callable(watch, |it, _| it.process())),
            ],
            after_deletions: callable(watch, |it, _| it.after_deletions()),
            step_end: callable(watch, |it, _| it.end_step()),
            ended_step: Cell::new(None),
            processed_frame: Cell::new(engine.get_process_frames()),
            engine,
        });
        let mut unvisited = Vec::from_iter(root(&tree));
        while let Some(node) = unvisited.pop() {
            unvisited.extend(children(&node).rev());
            let id = node.instance_id_unchecked();
            watch.journal.entered(id, Default::default());
        }
        for (signal, callable) in &watch.connections {
            tree.connect(*signal, callable);
        }
        watch.join_deletion_queue();
        Self(watch)
    }
}

impl Watch {
    fn entered(&self, id: InstanceId) {
        self.journal.entered(id, self.timeline.note_entry(id));
        // A call that was deferred very late has added it.
        if self
            .ended_step
            .take()
            .is_some_and(|it| Some(it) == self.step())
        {
            self.step_end.call_deferred(&[]);
        }
    }

    fn left(&self, id: InstanceId) {
        self.in_tree.remove(id);
        self.journal.left(id, self.timeline.note_departure());
    }

    fn process(&self) {
        self.processed_frame.set(self.engine.get_process_frames());
    }

    fn step(&self) -> Option<u64> {
        let engine: &Engine = &self.engine;
        let is_in_step = engine.is_in_physics_frame();
        is_in_step.then(|| engine.get_physics_frames())
    }

    fn join_deletion_queue(self: &Rc<Self>) {
        let watch = Rc::downgrade(self);
        join_deletion_queue(&mut self.tree.clone(), move || {
            watch.upgrade().inspect(|it| it.before_deletions());
        });
    }

    fn before_deletions(&self) {
        // The number goes up when a frame ends, and on quitting no other frame begins.
        let is_in_frame = || self.processed_frame.get() == self.engine.get_process_frames();
        let is_in_step = self.engine.is_in_physics_frame();
        if is_in_step || is_in_frame() {
            self.timeline.begin_deletions(is_in_step);
            self.after_deletions.call_deferred(&[]);
        } else {
            (self.callbacks.quit)();
        }
    }

    fn after_deletions(self: &Rc<Self>) {
        self.join_deletion_queue();
        if self.engine.is_in_physics_frame() {
            self.end_step();
        } else {
            self.has_applied.set(false);
        }
    }

    fn end_step(&self) {
        self.ended_step.set(self.step());
        (self.callbacks.step_end)();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.in_tree.clear();
        if self.tree.is_instance_valid() {
            for (signal, callable) in &self.connections {
                self.tree.disconnect(*signal, callable);
            }
        }
    }
}

fn on_node(watch: &Weak<Watch>, note: impl Fn(&Watch, InstanceId) + 'static) -> Callable {
    callable(watch, move |watch, arguments| {
        // Not `object_id`, which panics if an earlier listener has freed the node.
        if let Some(id) = arguments.first().and_then(|it| it.object_id_unchecked()) {
            note(watch, id);
        }
    })
}

fn callable(watch: &Weak<Watch>, call: impl Fn(&Rc<Watch>, &[&Variant]) + 'static) -> Callable {
    let watch = watch.clone();
    Callable::from_fn("BevyApp", move |arguments| {
        if let Some(watch) = watch.upgrade() {
            call(&watch, arguments);
        }
    })
}
