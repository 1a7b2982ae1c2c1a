//! The rows of the entity tree that the editor has open.

use bevy_ecs::{
    archetype::Archetype, component::ComponentId, prelude::*, resource::IsResource,
    system::SystemIdMarker,
};
use godot::prelude::*;
use godot_bevy_core::{GodotChildOf, GodotChildren, GodotHost, GodotNodeHandle, Mirrored};

use super::{search, text::clipped};
use crate::protocol::{Folder, Key, PAGE, Row, View};

/// No more rows are expanded once a reply has this many.
const MOST_ROWS: usize = 2000;
/// Godot's `Tree` draws and frees its items recursively.
const DEEPEST: usize = 100;
const LONGEST_NAME: usize = 100;

pub(super) fn rows(world: &World, view: &View) -> Vec<Row> {
    let mut listing = Listing {
        world,
        view,
        budget: MOST_ROWS,
    };
    let folders: &[_] = match view.search.trim() {
        "" => &[
            (Folder::Nodes, "Nodes"),
            (Folder::Entities, "Entities"),
            (Folder::Resources, "Resources"),
            (Folder::Machinery, "Observers and systems"),
        ],
        _ => &[(Folder::Matches, "Matches")],
    };
    let row = |&(folder, name): &(Folder, &str)| listing.folder(folder, name);
    folders.iter().map(row).collect()
}

/// Without the entities that Bevy keeps for resources, observers and systems.
pub(super) fn game_entity_count(world: &World) -> usize {
    let archetypes = world.archetypes().iter();
    archetypes
        .filter(|it| matches!(folder_of(world, it), Folder::Nodes | Folder::Entities))
        .map(|it| it.len() as usize)
        .sum()
}

pub(super) fn name(world: &World, entity: Entity) -> String {
    let resource = world.get::<IsResource>(entity);
    match (world.get::<Name>(entity), resource) {
        (Some(name), _) => clipped(name, LONGEST_NAME),
        (None, Some(resource)) => component_name(world, resource.resource_component_id()),
        (None, None) => format!("Entity {entity}"),
    }
}

pub(super) fn component_name(world: &World, component: ComponentId) -> String {
    let name = world.components().get_name(component);
    name.map_or_else(|| "?".into(), |it| clipped(it.shortname(), LONGEST_NAME))
}

struct Listing<'a> {
    world: &'a World,
    view: &'a View,
    budget: usize,
}

impl Listing<'_> {
    fn folder(&mut self, folder: Folder, name: &str) -> Row {
        let members = match folder {
            Folder::Matches => search::matches(self.world, &self.view.search),
            _ => (self.world.archetypes().iter())
                .filter(|it| folder_of(self.world, it) == folder && !has_parent(self.world, it))
                .flat_map(entities)
                .collect(),
        };
        self.row(Key::Folder(folder), name.into(), "", members, 0)
    }

    fn row(
        &mut self,
        key: Key,
        name: String,
        class: &str,
        mut children: Vec<Entity>,
        depth: usize,
    ) -> Row {
        let child_count = children.len();
        let open = self.view.open.get(&key);
        let open = open.filter(|_| self.budget > 0 && depth < DEEPEST);
        // The page that was open may have emptied.
        let last_page = child_count.saturating_sub(1) / PAGE * PAGE;
        let first = open.map_or(0, |&first| first.min(last_page));
        let page = match open {
            Some(_) => page(self.world, &mut children, first),
            None => &[],
        };
        self.budget = self.budget.saturating_sub(page.len());

        let child = |&entity: &Entity| {
            let world = self.world;
            let class = Mirrored::class_of(world, entity).unwrap_or_default();
            let children = match key {
                Key::Folder(Folder::Matches) => Vec::new(),
                _ => children_of(world, entity),
            };
            let key = Key::Entity(entity.to_bits());
            self.row(key, self::name(world, entity), class, children, depth + 1)
        };
        Row {
            key,
            name,
            class: class.into(),
            child_count,
            first,
            children: page.iter().map(child).collect(),
        }
    }
}

/// What fits one page is in the tree's order, or by name. More than that is in the order of ids.
fn page<'a>(world: &World, all: &'a mut [Entity], first: usize) -> &'a [Entity] {
    if all.len() <= PAGE {
        all.sort_by_cached_key(|&it| (node_index(world, it), name(world, it), it.index()));
        return all;
    }
    all.select_nth_unstable_by_key(first, |it| it.index());
    let rest = &mut all[first..];
    let len = rest.len().min(PAGE);
    rest.select_nth_unstable_by_key(len - 1, |it| it.index());
    rest[..len].sort_unstable_by_key(|it| it.index());
    &rest[..len]
}

fn node_index(world: &World, entity: Entity) -> Option<i32> {
    world.get_non_send::<GodotHost>()?;
    let id = world.get::<GodotNodeHandle>(entity)?.instance_id();
    let node = Gd::<Node>::try_from_instance_id(id).ok()?;
    Some(node.get_index_ex().include_internal(true).done())
}

fn folder_of(world: &World, archetype: &Archetype) -> Folder {
    if has::<IsResource>(world, archetype) {
        Folder::Resources
    } else if has::<Observer>(world, archetype) || has::<SystemIdMarker>(world, archetype) {
        Folder::Machinery
    } else if has::<GodotNodeHandle>(world, archetype) {
        Folder::Nodes
    } else {
        Folder::Entities
    }
}

/// An entity with a node is shown where its node is. Any other is under its Bevy parent.
fn has_parent(world: &World, archetype: &Archetype) -> bool {
    has::<GodotChildOf>(world, archetype)
        || (has::<ChildOf>(world, archetype) && !has::<GodotNodeHandle>(world, archetype))
}

fn children_of(world: &World, parent: Entity) -> Vec<Entity> {
    let nodes = world.get::<GodotChildren>(parent).into_iter().flatten();
    let others = world.get::<Children>(parent).into_iter().flatten().copied();
    let has_no_node = |&child: &Entity| world.get::<GodotNodeHandle>(child).is_none();
    nodes.chain(others.filter(has_no_node)).collect()
}

fn has<C: Component>(world: &World, archetype: &Archetype) -> bool {
    (world.component_id::<C>()).is_some_and(|id| archetype.contains(id))
}

pub(super) fn entities(archetype: &Archetype) -> impl Iterator<Item = Entity> {
    archetype.entities().iter().map(|it| it.id())
}
