//! The model: the mirror's documented rules, applied to a tree of plain data.

use std::collections::BTreeMap;

use bevy::prelude::Entity;
use godot::prelude::InstanceId;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Plain,
    Excluded,
    /// It carries its own number.
    Carrier,
    /// A control that has internal children.
    Scroller,
    Internal,
}

/// One entity.
#[derive(Debug, PartialEq)]
pub struct Row {
    pub entity: Entity,
    pub node: Option<InstanceId>,
    pub is_indexed: bool,
    pub name: Option<String>,
    pub parent: Option<Entity>,
    pub children: Vec<Entity>,
    pub armor: Option<i32>,
    pub is_mirrored: bool,
    /// In a feature's table.
    pub has_row: bool,
}

/// Node 0 is the root, and stays where it is.
pub struct Model {
    nodes: Vec<Node>,
    entities: BTreeMap<Entity, State>,
    above_root: Entity,
    clock: u64,
    frames: u64,
}

struct Node {
    id: InstanceId,
    kind: Kind,
    name: String,
    parent: Option<usize>,
    /// Orders siblings.
    added_at: u64,
    is_alive: bool,
    is_queued: bool,
    has_entered: bool,
    /// When it first entered and last left the tree, since the last batch.
    first_entry: Option<u64>,
    last_departure: Option<u64>,
    entity: Option<Entity>,
    /// Otherwise its entity, if it has one, is waiting for it.
    is_mirrored: bool,
}

#[derive(Default)]
struct State {
    armor: Option<i32>,
    is_protected: bool,
    is_leaving: bool,
    came_with_armor: bool,
}

impl Model {
    pub fn new(root: InstanceId, entity: Entity, above_root: Entity) -> Self {
        let mut model = Self {
            nodes: Vec::new(),
            entities: BTreeMap::from([(entity, State::default())]),
            above_root,
            clock: 0,
            frames: 0,
        };
        model.push(root, Kind::Plain, "n0".into());
        (model.nodes[0].entity, model.nodes[0].is_mirrored) = (Some(entity), true);
        model
    }

    pub fn alive(&self) -> Vec<usize> {
        (0..self.nodes.len())
            .filter(|&it| self.nodes[it].is_alive)
            .collect()
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    pub fn is_internal(&self, node: usize) -> bool {
        self.nodes[node].kind == Kind::Internal
    }

    /// Whether the node is in the mirrored tree, and nothing is about to free it.
    pub fn is_settled(&self, node: usize) -> bool {
        self.belongs_in_mirror(node) && !self.lineage(node).any(|it| self.nodes[it].is_queued)
    }

    pub fn has_joined_queued_node(&self, node: usize, since: u64) -> bool {
        let moved = self
            .lineage(node)
            .find(|&it| self.nodes[it].added_at > since);
        moved.is_some_and(|it| self.lineage(it).skip(1).any(|it| self.nodes[it].is_queued))
    }

    pub fn first_entry(&self, node: usize) -> Option<u64> {
        self.nodes[node].first_entry
    }

    /// The node's unprotected entity and when the node left, if the next batch will part them.
    pub fn departure(&self, node: usize) -> Option<(Entity, u64)> {
        let entity = self
            .entity(node)
            .filter(|it| !self.entities[it].is_protected)?;
        let has_left = self.nodes[node].is_mirrored && !self.belongs_in_mirror(node);
        Some((
            entity,
            self.nodes[node].last_departure.filter(|_| has_left)?,
        ))
    }

    pub fn entity(&self, node: usize) -> Option<Entity> {
        self.nodes[node].entity
    }

    pub fn is_carrier(&self, node: usize) -> bool {
        self.nodes[node].kind == Kind::Carrier
    }

    pub fn is_within(&self, node: usize, ancestor: usize) -> bool {
        self.lineage(node).any(|it| it == ancestor)
    }

    /// Returns how many frames there have been.
    pub fn count_frame(&mut self) -> u64 {
        self.frames += 1;
        self.frames
    }

    pub fn create(&mut self, id: InstanceId, kind: Kind, name: String, parent: usize) {
        self.push(id, kind, name);
        self.set_parent(self.nodes.len() - 1, Some(parent));
    }

    pub fn set_parent(&mut self, node: usize, parent: Option<usize>) {
        self.note_departure(node);
        let now = self.tick();
        (self.nodes[node].parent, self.nodes[node].added_at) = (parent, now);
        for it in self.subtree(node) {
            self.nodes[it].has_entered = true;
            if self.is_within(it, 0) {
                self.nodes[it].first_entry.get_or_insert(now);
            }
        }
    }

    fn note_departure(&mut self, node: usize) {
        let now = self.tick();
        if self.is_within(node, 0) {
            for it in self.subtree(node) {
                self.nodes[it].last_departure = Some(now);
            }
        }
    }

    pub fn rename(&mut self, node: usize) -> &str {
        self.nodes[node].name.push('x');
        &self.nodes[node].name
    }

    pub fn free(&mut self, node: usize) {
        self.note_departure(node);
        for it in self.subtree(node) {
            (self.nodes[it].is_alive, self.nodes[it].parent) = (false, None);
        }
    }

    pub fn queue_free(&mut self, node: usize) {
        self.nodes[node].is_queued = true;
    }

    pub fn free_queued(&mut self) {
        for node in self.alive() {
            if self.nodes[node].is_queued {
                self.free(node);
            }
        }
    }

    pub fn spawn(&mut self, entity: Entity, armor: Option<i32>) {
        self.entities.insert(
            entity,
            State {
                armor,
                ..State::default()
            },
        );
    }

    pub fn despawn(&mut self, node: usize) {
        self.entities.remove(&self.entity(node).unwrap());
        self.remove_handle(node);
        match self.is_internal(node) {
            true => self.nodes[node].has_entered = true,
            false => self.queue_free(node),
        }
    }

    pub fn protect(&mut self, entity: Entity) {
        self.state(entity).is_protected = true;
    }

    /// Returns whether the node was mirrored.
    pub fn remove_handle(&mut self, node: usize) -> bool {
        self.nodes[node].entity = None;
        std::mem::take(&mut self.nodes[node].is_mirrored)
    }

    pub fn give_handle(&mut self, entity: Entity, node: usize, was_mirrored: bool) {
        let displaces = self.entity(node).is_some();
        self.let_go(node);
        self.nodes[node].entity = Some(entity);
        if (displaces || was_mirrored) && self.belongs_in_mirror(node) {
            self.adopt(node);
        }
    }

    /// Plays `First`, and returns the entities that there should be. The ids of new ones cannot be
    /// foreseen, so they are taken from `found`.
    pub fn first(&mut self, found: &[Row], is_gated: bool) -> Vec<Row> {
        if is_gated {
            // Freed nodes do not wait for a batch.
            for node in 0..self.nodes.len() {
                if !self.nodes[node].is_alive {
                    self.let_go(node);
                }
            }
        } else {
            self.batch(found);
        }
        self.entities
            .retain(|_, state| !std::mem::take(&mut state.is_leaving) || state.is_protected);
        self.entities
            .keys()
            .map(|&entity| self.row(entity))
            .collect()
    }

    fn batch(&mut self, found: &[Row]) {
        for node in 0..self.nodes.len() {
            let Node {
                id,
                entity,
                is_alive,
                is_mirrored,
                has_entered,
                ..
            } = self.nodes[node];
            match (entity, self.belongs_in_mirror(node)) {
                (Some(_), false) if is_mirrored || !is_alive => self.let_go(node),
                (Some(_), true) if !is_mirrored => self.adopt(node),
                (None, true) if has_entered => {
                    let is_new = |row: &&Row| {
                        row.node == Some(id) && !self.entities.contains_key(&row.entity)
                    };
                    let entity = found
                        .iter()
                        .find(is_new)
                        .map_or(Entity::PLACEHOLDER, |row| row.entity);
                    self.spawn(entity, None);
                    self.nodes[node].entity = Some(entity);
                    self.adopt(node);
                }
                _ => {}
            }
        }
        self.attach_carriers();
        for node in &mut self.nodes {
            (node.has_entered, node.first_entry, node.last_departure) = (false, None, None);
        }
        for state in self.entities.values_mut() {
            state.came_with_armor = false;
        }
    }

    fn attach_carriers(&mut self) {
        let mut carriers = self.alive();
        carriers.retain(|&it| {
            self.is_carrier(it) && self.nodes[it].has_entered && !self.nodes[it].is_queued
        });
        carriers.sort_by_key(|&it| self.nodes[it].added_at);
        for carrier in carriers {
            if let Some(parent) = self.nodes[carrier].parent
                && self.nodes[parent].is_mirrored
                && !self.nodes[parent].is_queued
                && self.subtree(carrier) == [carrier]
            {
                let state = self.state(self.entity(parent).unwrap());
                if !state.came_with_armor {
                    state.armor = Some(carrier as i32);
                }
                self.queue_free(carrier);
            }
        }
    }

    fn row(&self, entity: Entity) -> Row {
        let node = self.nodes.iter().position(|it| it.entity == Some(entity));
        let mirrored = node.filter(|&it| self.nodes[it].is_mirrored);
        let mirror_of = |it: &Node| it.entity.filter(|_| it.is_mirrored);
        let children = self
            .nodes
            .iter()
            .filter(|it| mirrored.is_some() && it.parent == mirrored);
        let mut children: Vec<_> = children.filter_map(mirror_of).collect();
        children.sort();
        Row {
            entity,
            node: node.map(|it| self.nodes[it].id),
            is_indexed: node.is_some(),
            name: mirrored.map(|it| self.nodes[it].name.clone()),
            parent: mirrored.and_then(|it| match self.nodes[it].parent {
                Some(parent) => mirror_of(&self.nodes[parent]),
                None => Some(self.above_root),
            }),
            children,
            armor: self.entities[&entity].armor,
            is_mirrored: mirrored.is_some(),
            has_row: mirrored.is_some(),
        }
    }

    fn push(&mut self, id: InstanceId, kind: Kind, name: String) {
        self.nodes.push(Node {
            id,
            kind,
            name,
            parent: None,
            added_at: 0,
            is_alive: true,
            is_queued: false,
            has_entered: false,
            first_entry: None,
            last_departure: None,
            entity: None,
            is_mirrored: false,
        });
    }

    fn adopt(&mut self, node: usize) {
        self.nodes[node].is_mirrored = true;
        let state = self.state(self.entity(node).unwrap());
        state.came_with_armor = state.armor.is_some();
    }

    fn let_go(&mut self, node: usize) {
        if let Some(entity) = self.entity(node) {
            self.state(entity).is_leaving = true;
        }
        self.remove_handle(node);
    }

    fn belongs_in_mirror(&self, node: usize) -> bool {
        let is_excluded = self
            .lineage(node)
            .any(|it| self.nodes[it].kind == Kind::Excluded);
        self.is_within(node, 0) && !is_excluded && !self.is_carrier(node)
    }

    fn state(&mut self, entity: Entity) -> &mut State {
        self.entities.get_mut(&entity).unwrap()
    }

    fn lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&it| self.nodes[it].parent)
    }

    fn subtree(&self, top: usize) -> Vec<usize> {
        (0..self.nodes.len())
            .filter(|&it| self.is_within(it, top))
            .collect()
    }
}
