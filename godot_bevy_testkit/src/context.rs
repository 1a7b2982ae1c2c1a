//! What a test can do.

use std::rc::Rc;

use bevy_app::App;
use bevy_ecs::prelude::*;
use godot::{classes::GDScript, prelude::*};
use godot_bevy_core::{BevyApp, NodeEntityIndex};

use crate::{frames::Frames, log::Log, script};

/// A test's own subtree and app, and its control over time.
///
/// The app runs in the `BevyAppSingleton` autoload. Unless the test calls [`start`](Self::start),
/// the first frame builds it with the game's `#[bevy_app]` function. After the test, the app ends,
/// everything that was added to the tree is freed, and pause, `time_scale` and tick rate are reset.
#[derive(Clone)]
pub struct TestContext {
    pub(crate) app: Gd<BevyApp>,
    pub(crate) root: Gd<Node>,
    pub(crate) tree: Gd<SceneTree>,
    pub(crate) frames: Rc<Frames>,
    pub(crate) log: Rc<Log>,
}

impl TestContext {
    /// Builds the app with `builder`. `Startup` runs in the next frame.
    #[track_caller]
    pub fn start(&self, builder: impl FnOnce(&mut App)) {
        if let Err(error) = BevyApp::build_with(&self.app, builder) {
            panic!("call `start` once, before the first frame: {error}");
        }
    }

    /// The node that runs the app.
    pub fn app(&self) -> Gd<BevyApp> {
        self.app.clone()
    }

    /// The test's own node, `/root/Test`, which is also the current scene.
    pub fn root(&self) -> Gd<Node> {
        self.root.clone()
    }

    /// The scene tree.
    pub fn tree(&self) -> Gd<SceneTree> {
        self.tree.clone()
    }

    /// Adds `node` under [`root`](Self::root), and gives it back.
    pub fn add<T: Inherits<Node>>(&self, node: Gd<T>) -> Gd<T> {
        self.root().add_child(&node.clone().upcast::<Node>());
        node
    }

    /// Lends out the app's world.
    #[track_caller]
    pub fn world<R>(&self, action: impl FnOnce(&mut World) -> R) -> R {
        match BevyApp::with_world(&self.app, action) {
            Ok(result) => result,
            Err(error) => panic!("{error}"),
        }
    }

    /// The entity that the app's index has for `node`.
    #[track_caller]
    pub fn entity<T: Inherits<Node>>(&self, node: &Gd<T>) -> Option<Entity> {
        self.world(|world| {
            world
                .resource::<NodeEntityIndex>()
                .get(node.instance_id_unchecked())
        })
    }

    /// A copy of the component `C` of the node's entity.
    #[track_caller]
    pub fn component<C: Component + Clone>(&self, node: &Gd<impl Inherits<Node>>) -> Option<C> {
        let entity = self.entity(node)?;
        self.world(|world| world.get(entity).cloned())
    }

    /// Waits until a render frame has ended, and its queued nodes have been freed.
    pub async fn frame(&self) {
        self.frames.frame().await;
    }

    /// Waits for `count` render frames.
    pub async fn frames(&self, count: u32) {
        for _ in 0..count {
            self.frame().await;
        }
    }

    /// Waits for a render frame that has exactly `steps` physics steps.
    ///
    /// This sets Godot's tick rate, so the steps are real, and their delta varies. Godot cannot go
    /// a whole second without one.
    pub async fn frame_with_steps(&self, steps: u32) {
        self.frames.frame_with_steps(steps).await;
    }

    /// Waits until every node has processed a physics step. The rest of that frame is still to come.
    pub async fn physics_frame(&self) {
        self.frames.physics_step().await;
    }

    /// Compiles a GDScript class. Indentation that all its lines share is ignored.
    #[track_caller]
    pub fn compile_script(&self, source: &str) -> Gd<GDScript> {
        script::compile(source)
    }

    /// Adds a node with this script under [`root`](Self::root).
    #[track_caller]
    pub fn add_script(&self, source: &str) -> Gd<Node> {
        self.add(script::compile(source).instantiate(&[]).to())
    }

    /// Runs `body` as a GDScript function with these arguments, and gives what it returns. Its
    /// blocks are indented with spaces.
    #[track_caller]
    pub fn run_script(&self, body: &str, arguments: &[(&str, Variant)]) -> Variant {
        let (names, values): (Vec<_>, Vec<_>) = arguments.iter().cloned().unzip();
        let (names, body) = (names.join(", "), script::indent(body, "    "));
        let object = script::compile(&format!("func run({names}):\n{body}")).instantiate(&[]);
        object.call("run", &values)
    }

    /// Claims the one message so far that contains all of `parts`, so that it does not fail the
    /// test. Errors start with `ERROR:`, and warnings with `WARNING:`.
    ///
    /// # Panics
    ///
    /// If there is no such message, or more than one.
    #[track_caller]
    pub fn expect_log(&self, parts: &[&str]) -> String {
        let mut found = self.take_logs(parts);
        assert!(
            found.len() == 1,
            "expected one message with {parts:?}, but found {found:#?}"
        );
        found.remove(0)
    }

    /// Claims every message so far that contains all of `parts`.
    pub fn take_logs(&self, parts: &[&str]) -> Vec<String> {
        self.log
            .take(|entry| parts.iter().all(|part| entry.text.contains(part)))
    }
}
