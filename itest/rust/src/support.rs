//! What every test file imports. The three preludes side by side must not clash.

mod heap;
mod model_check;

use std::{
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
};

pub use bevy::prelude::*;
use godot::classes::{Os, ProjectSettings};
pub use godot::{classes::Engine, prelude::*};
pub use godot_bevy::prelude::*;
pub use godot_bevy_testkit::{TestContext, godot_test};
pub use heap::rust_heap;
pub use model_check::{check_model, ensure_eq};

/// A list that systems, observers and the test all write to.
pub struct Trace<T>(Arc<Mutex<Vec<T>>>);

impl<T: Send + Sync + 'static> Trace<T> {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn push(&self, item: T) {
        self.0.lock().unwrap().push(item);
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    /// A system that notes `item`.
    pub fn note(&self, item: T) -> impl Fn() + use<T>
    where
        T: Clone,
    {
        let trace = self.clone();
        move || trace.push(item.clone())
    }

    /// A system that notes what `look` finds.
    pub fn watch<F: Fn(&mut World) -> T>(&self, look: F) -> impl Fn(&mut World) + use<T, F> {
        let trace = self.clone();
        move |world| trace.push(look(world))
    }

    /// Notes each `T` that is triggered.
    pub fn observe(&self, app: &mut App)
    where
        T: Event + Clone,
    {
        let trace = self.clone();
        app.add_observer(move |event: On<T>| trace.push(event.event().clone()));
    }
}

impl<T> Default for Trace<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Trace<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

pub fn node(name: &str) -> Gd<Node> {
    named(Node::new_alloc(), name)
}

/// A `Node2D` on the x axis.
pub fn at(x: f32) -> Gd<Node2D> {
    let mut node = Node2D::new_alloc();
    node.set_position(Vector2::new(x, 0.0));
    node
}

/// Makes a scene of `root` and its children, and frees them.
pub fn pack(root: Gd<impl Inherits<Node>>) -> Gd<PackedScene> {
    let (root, mut scene) = (root.upcast::<Node>(), PackedScene::new_gd());
    (root.get_children().iter_shared()).for_each(|mut it| it.set_owner(&root));
    scene.pack(&root);
    root.free();
    scene
}

pub fn named<T: Inherits<Node>>(mut node: Gd<T>, name: &str) -> Gd<T> {
    node.upcast_mut::<Node>().set_name(name);
    node
}

/// Adds `child` to `parent`, and gives it back.
pub fn under<T: Inherits<Node>>(parent: &Gd<impl Inherits<Node>>, child: Gd<T>) -> Gd<T> {
    parent
        .clone()
        .upcast::<Node>()
        .add_child(&child.clone().upcast::<Node>());
    child
}

pub fn detach(node: &Gd<impl Inherits<Node>>) {
    let node = node.clone().upcast::<Node>();
    node.get_parent().unwrap().remove_child(&node);
}

pub fn excluded(mut node: Gd<Node>) -> Gd<Node> {
    node.set_meta("_bevy_exclude", &true.to_variant());
    node
}

/// Shorthands for our own tests.
pub trait TestExt {
    /// Starts the app with `GodotCorePlugins` and `builder`.
    fn start_core(&self, builder: impl FnOnce(&mut App));

    /// Adds a second app to the tree.
    fn add_app(&self, builder: impl FnOnce(&mut App)) -> Gd<BevyApp>;

    fn exists(&self, entity: Entity) -> bool;

    fn has<C: Component>(&self, entity: Entity) -> bool;

    /// Calls `action` on the node's entity.
    fn edit(&self, node: &Gd<impl Inherits<Node>>, action: impl FnOnce(&mut EntityWorldMut));

    fn insert(&self, node: &Gd<impl Inherits<Node>>, bundle: impl Bundle) {
        self.edit(node, |entity| {
            entity.insert(bundle);
        });
    }

    /// Runs `action` the next time that `schedule` runs.
    fn once(
        &self,
        schedule: impl bevy::ecs::schedule::ScheduleLabel,
        action: impl FnOnce(&mut World) + 'static,
    );
}

impl TestExt for TestContext {
    fn start_core(&self, builder: impl FnOnce(&mut App)) {
        self.start(|app| builder(app.add_plugins(GodotCorePlugins)));
    }

    fn add_app(&self, builder: impl FnOnce(&mut App)) -> Gd<BevyApp> {
        let app = BevyApp::new_alloc();
        BevyApp::build_with(&app, |app| builder(app.add_plugins(GodotCorePlugins))).unwrap();
        self.add(app)
    }

    fn exists(&self, entity: Entity) -> bool {
        self.world(|world| world.get_entity(entity).is_ok())
    }

    fn has<C: Component>(&self, entity: Entity) -> bool {
        self.world(|world| world.get::<C>(entity).is_some())
    }

    #[track_caller]
    fn edit(&self, node: &Gd<impl Inherits<Node>>, action: impl FnOnce(&mut EntityWorldMut)) {
        let entity = self.entity(node).expect("the node has no entity");
        self.world(|world| action(&mut world.entity_mut(entity)));
    }

    fn once(
        &self,
        schedule: impl bevy::ecs::schedule::ScheduleLabel,
        action: impl FnOnce(&mut World) + 'static,
    ) {
        // The action may hold nodes, so it waits in the world and not in the system.
        #[derive(Default)]
        struct Actions(Vec<Option<Box<dyn FnOnce(&mut World)>>>);
        self.world(|world| {
            world.init_non_send::<Actions>();
            let actions = &mut world.non_send_mut::<Actions>().into_inner().0;
            let position = actions.len();
            actions.push(Some(Box::new(action)));
            world
                .resource_mut::<Schedules>()
                .add_systems(schedule, move |world: &mut World| {
                    if let Some(action) = world.non_send_mut::<Actions>().0[position].take() {
                        action(world);
                    }
                });
        });
    }
}

/// Runs an ignored test in a Godot of its own, and returns the exit code and all output.
pub fn run_in_child_process(test: &str, flags: &[&str]) -> (Option<i32>, String) {
    wait_for(start_child_process(test, flags))
}

pub fn start_child_process(test: &str, flags: &[&str]) -> Child {
    child_process(test, flags).spawn().unwrap()
}

pub fn child_process(test: &str, flags: &[&str]) -> Command {
    let project = ProjectSettings::singleton()
        .globalize_path("res://")
        .to_string();
    let mut godot = Command::new(Os::singleton().get_executable_path().to_string());
    godot
        .args(["--headless", "--fixed-fps", "60", "--path", &project])
        .args(flags)
        .args(["--", test])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    godot
}

pub fn wait_for(child: Child) -> (Option<i32>, String) {
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (output.status.code(), text)
}
