//! Gives every `CanvasItem` an `Opacity` component, which Bevy owns from then on.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use godot::{classes::CanvasItem, prelude::*};
use godot_bevy_core::{IncludeDisabled, NodeWriteSet, prelude::*, report};

/// Reads each node's [`Opacity`] once, and writes it in `PostUpdate` whenever it has changed.
pub struct OpacityPlugin;

impl Plugin for OpacityPlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(GodotBasePlugin)
            .add_node_initializer(|node: Gd<CanvasItem>, entity| {
                entity.insert(Opacity(node.get_modulate().a));
            })
            .add_systems(PostUpdate, write.in_set(NodeWriteSet::Properties));
    }
}

/// From 0 to 1.
#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Opacity(pub f32);

/// An entity that adopts a node may have had its `Opacity` for a long time.
type NeedsWriting = (Or<(Changed<Opacity>, Added<Mirrored>)>, IncludeDisabled);

fn write(godot: GodotAccess, changed: Query<(&GodotNodeHandle, &Opacity), NeedsWriting>) {
    for (&handle, &Opacity(alpha)) in &changed {
        // The node may have been freed earlier in this frame.
        let Some(mut node) = godot.try_get::<CanvasItem>(handle) else {
            continue;
        };
        if (0.0..=1.0).contains(&alpha) {
            let colour = node.get_modulate().with_alpha(alpha);
            node.set_modulate(colour);
        } else {
            let node = report::describe(&node);
            report::warn(format!("{node} keeps its opacity: give it one from 0 to 1"));
        }
    }
}
