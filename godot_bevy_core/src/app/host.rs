//! What a plugin knows of the engine around its app.

use std::sync::Arc;

use bevy_ecs::world::World;
use bevy_time::{Time, Virtual};
use godot::prelude::*;

use super::{BevyApp, EventHandler, runner};
use crate::basics::report;

/// Leads to the app's node and the scene tree. A plain `App` does not have it.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use godot_bevy_core::GodotHost;
/// fn alarm(host: NonSend<GodotHost>) {
///     host.tree().call_group("guards", "wake_up", &[]);
/// }
/// ```
pub struct GodotHost {
    pub(super) node: Gd<BevyApp>,
    pub(super) tree: Gd<SceneTree>,
    pub(super) event_handler: Option<Arc<dyn EventHandler>>,
}

impl GodotHost {
    /// The node that runs this app.
    pub fn node(&self) -> Gd<BevyApp> {
        self.node.clone()
    }

    /// The scene tree.
    pub fn tree(&self) -> Gd<SceneTree> {
        self.tree.clone()
    }

    /// Whether the scene tree or `Time<Virtual>` is paused. Then no fixed step runs.
    pub fn is_paused(world: &World) -> bool {
        let host = world.get_non_send::<Self>();
        host.is_some_and(|it| it.tree.is_paused()) || world.resource::<Time<Virtual>>().is_paused()
    }

    /// Runs `action` at the end of this physics step or frame: after every node has processed, and
    /// after the calls that they have deferred.
    pub fn defer(&self, action: fn(&mut World)) {
        let node = self.node.clone();
        let last = self
            .node
            .linked_callable("defer", move |_| runner(&node).interject(&node, action));
        let first = self
            .node
            .linked_callable("defer", move |_| last.call_deferred(&[]));
        first.call_deferred(&[]);
    }

    /// Chooses who serves the node's `send_event`, `send_event_to` and `send_events`.
    ///
    /// The last handler that is set by the end of `Plugin::cleanup` serves for the app's life.
    pub fn set_event_handler(&mut self, handler: impl EventHandler) {
        self.event_handler = Some(Arc::new(handler));
    }

    /// Makes `object` available to scripts as the node's property `name`, and through
    /// `get_feature(name)`, until the app ends.
    ///
    /// A name that is taken gives an error and keeps its first object.
    pub fn publish<T: Inherits<RefCounted> + Inherits<Object>>(&self, name: &str, object: Gd<T>) {
        if !runner(&self.node)
            .script_side
            .publish(name, object.upcast())
        {
            report::error(format_args!(
                "two plugins publish a feature named `{name}`; give one of them another name"
            ));
        }
    }
}
