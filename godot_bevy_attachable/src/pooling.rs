//! Warns when a pooled node comes back without the components that its carriers gave it.

use bevy_app::prelude::*;
use bevy_ecs::{component::ComponentId, prelude::*, world::DeferredWorld};
use bevy_platform::collections::{HashMap, HashSet};
use godot::prelude::*;
use godot_bevy_core::{MirrorAppExt, NewEntity, NodeRow, NodeTable, SceneTreeSet, report};

pub(crate) fn install(app: &mut App) {
    app.init_resource::<Pool>()
        .add_node_table(come_back)
        .add_systems(
            First,
            warn.after(SceneTreeSet::AfterBatch)
                .in_set(SceneTreeSet::Apply),
        );
}

/// The components that a node's carriers have given to its entity.
struct Attached {
    node: InstanceId,
    components: Vec<ComponentId>,
}

/// The nodes that have had carriers, and have lost their entity without being freed.
#[derive(Resource, Default)]
struct Pool {
    away: HashMap<InstanceId, Vec<ComponentId>>,
    back: Vec<Entity>,
    /// The scenes that have had their warning.
    reported: HashSet<String>,
}

pub(crate) fn note_attachment(world: &mut World, entity: Entity, component: ComponentId) {
    NodeTable::open(world, entity, |node: &Gd<Node>| Attached {
        node: node.instance_id_unchecked(),
        components: Vec::new(),
    });
    if let Some(row) = world.non_send_mut::<NodeTable<Attached>>().row_mut(entity)
        && !row.components.contains(&component)
    {
        row.components.push(component);
    }
}

impl NodeRow for Attached {
    type Class = Node;

    fn close(self, _: Entity, world: &mut DeferredWorld) {
        if self.node.lookup_validity() {
            let away = &mut world.resource_mut::<Pool>().into_inner().away;
            if away.len() == away.capacity() {
                away.retain(|node, _| node.lookup_validity());
                away.reserve(away.len());
            }
            away.insert(self.node, self.components);
        }
    }
}

fn come_back(node: &Gd<Node>, entity: &mut NewEntity) -> Option<Attached> {
    let (node, id, mut world) = (
        node.instance_id_unchecked(),
        entity.id(),
        entity.world_mut(),
    );
    let mut pool = world.resource_mut::<Pool>();
    let components = pool.away.remove(&node)?;
    pool.back.push(id);
    Some(Attached { node, components })
}

/// Only now, because the node may have come with fresh carriers.
fn warn(world: &mut World) {
    for entity in std::mem::take(&mut world.resource_mut::<Pool>().back) {
        NodeTable::<Attached>::scope(&mut world.into(), |table, world| {
            if let Some((row, node)) = table.get_mut(entity)
                && let Some(&lost) = row
                    .components
                    .iter()
                    .find(|&&it| world.get_by_id(entity, it).is_none())
                && world.resource_mut::<Pool>().reported.insert(scene_of(node))
            {
                let lost = world.components().get_name(lost).map(|it| it.to_string());
                report::warn(format_args!(
                    "{} is back in the tree without `{}`, because its carrier was used up. \
                     Instantiate its scene again, keep the node in the tree while it is pooled, or \
                     give its old entity `ProtectedNodeEntity` and the node's handle",
                    report::describe_id(row.node),
                    lost.unwrap_or_default(),
                ));
            }
        });
    }
}

/// The file that the node was authored in, or else its class.
fn scene_of(node: &Node) -> String {
    let own = node.get_scene_file_path();
    let owners = node.get_owner().map(|it| it.get_scene_file_path());
    let file = [Some(own), owners]
        .into_iter()
        .flatten()
        .find(|it| !it.is_empty());
    file.unwrap_or_else(|| node.get_class()).to_string()
}
