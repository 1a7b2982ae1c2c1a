//! The nodes of one class, for one of its components, and which of them need a look.

use std::{cell::RefCell, mem::take, sync::Arc};

use bevy_ecs::{entity_disabling::Disabled, prelude::*};
use godot::prelude::*;
use godot_bevy_core::{EntityTable, HeldNode, Liveness, Removals, mapping::RustNode};

use super::{
    field::{Fields, Pair},
    live::Inbox,
};
use crate::tables::Table;

type ChangedQuery<C> = QueryState<(Entity, &'static C), (Changed<C>, Allow<Disabled>)>;

pub struct LiveTable<Class: RustNode, C: Component, F: Fields<Class, C>> {
    fields: F,
    inbox: Arc<Inbox>,
    liveness: Liveness,
    state: RefCell<State<Class, C, F::Snapshots>>,
}

struct State<Class: RustNode, C: Component, Snapshots> {
    rows: EntityTable<Row<Class, Snapshots>>,
    /// Whether the class has two-way fields that do not report their edits.
    is_polled: bool,
    /// Entities with an edit of Bevy's that change detection may not show.
    unpublished: Vec<Entity>,
    changed: Option<ChangedQuery<C>>,
    removals: Removals,
}

struct Row<Class: RustNode, Snapshots> {
    node: Gd<Class>,
    /// The same node, once it has been synced.
    held: Option<HeldNode<Node>>,
    snapshots: Snapshots,
}

impl<Class: RustNode, C: Component, F: Fields<Class, C>> LiveTable<Class, C, F> {
    pub fn new(fields: F, liveness: Liveness) -> Self {
        Self {
            fields,
            inbox: Arc::default(),
            liveness,
            state: RefCell::new(State {
                rows: EntityTable::default(),
                is_polled: false,
                unpublished: Vec::new(),
                changed: None,
                removals: Removals::default(),
            }),
        }
    }

    /// Starts to sync a node. Unless the component was `built` from it, Bevy's values win.
    pub fn bind(&self, world: &World, entity: Entity, mut node: Gd<Class>, built: Option<&C>) {
        // An earlier removal is not about this binding.
        self.note_removals(world);
        let mut state = self.state.borrow_mut();
        let pair = self.pair(entity, &node);
        let mut class = node.bind_mut();
        state.is_polled = self.fields.arm(&mut class, &pair);
        let snapshots = built.map(|component| self.fields.seed(&mut class, component));
        drop(class);
        if snapshots.is_none() {
            state.unpublished.push(entity);
        }
        let snapshots = snapshots.unwrap_or_default();
        state.rows.insert(
            entity,
            Row {
                node,
                held: None,
                snapshots,
            },
        );
    }

    #[inline]
    fn is_usable(&self, row: &mut Row<Class, F::Snapshots>) -> bool {
        let hold = || HeldNode::new(row.node.clone().upcast());
        self.liveness.is_alive(row.node.instance_id_unchecked())
            && !row
                .held
                .get_or_insert_with(hold)
                .get()
                .is_queued_for_deletion()
    }

    fn pair(&self, entity: Entity, node: &Gd<Class>) -> Pair<'_> {
        Pair {
            entity,
            node: node.instance_id_unchecked(),
            inbox: &self.inbox,
        }
    }

    /// Returns whether an edit of Bevy's blocked one of Godot's.
    fn import(
        &self,
        world: &mut World,
        entity: Entity,
        row: &mut Row<Class, F::Snapshots>,
    ) -> bool {
        if !self.is_usable(row) {
            return false;
        }
        let pair = self.pair(entity, &row.node);
        let mut class = row.node.bind_mut();
        self.fields.arm(&mut class, &pair);
        self.fields
            .import(&mut row.snapshots, &mut class, world, &pair)
    }

    #[inline]
    fn publish(&self, entity: Entity, component: &C, row: &mut Row<Class, F::Snapshots>) {
        if self.fields.has_bevy_edit(&row.snapshots, component) && self.is_usable(row) {
            let pair = self.pair(entity, &row.node);
            self.fields.publish(
                &mut row.snapshots,
                &mut row.node.bind_mut(),
                component,
                &pair,
            );
        }
    }
}

impl<Class: RustNode, C: Component, F: Fields<Class, C>> Table for LiveTable<Class, C, F> {
    fn unbind(&self, entity: Entity) {
        self.state.borrow_mut().rows.remove(entity);
    }

    fn note_removals(&self, world: &World) {
        let State { rows, removals, .. } = &mut *self.state.borrow_mut();
        for entity in removals.read(world, world.component_id::<C>()) {
            if let Some(row) = rows.get_mut(entity) {
                row.snapshots = Default::default();
            }
        }
    }

    fn read(&self, world: &mut World) {
        let state = &mut *self.state.borrow_mut();
        let mut edited = take(&mut *self.inbox.lock());
        if state.is_polled {
            for (
                entity,
                Row {
                    node, snapshots, ..
                },
            ) in state.rows.iter_mut()
            {
                if self.liveness.is_alive(node.instance_id_unchecked())
                    && self.fields.has_godot_edit(snapshots, &mut node.bind_mut())
                {
                    edited.push(entity);
                }
            }
        }
        // A node reports each of its fields.
        edited.dedup();
        edited.retain(|&entity| {
            let row = state.rows.get_mut(entity);
            row.is_some_and(|row| self.import(world, entity, row))
        });
        // What is left was blocked. Should Bevy take its edit back, Godot's must not be forgotten.
        if edited.is_empty() {
            return;
        }
        state.unpublished.extend(&edited);
        for entities in [&mut edited, &mut state.unpublished] {
            entities.sort_unstable();
            entities.dedup();
        }
        if !state.is_polled {
            self.inbox.lock().extend(edited);
        }
    }

    fn write(&self, world: &mut World) {
        let State {
            rows,
            unpublished,
            changed,
            ..
        } = &mut *self.state.borrow_mut();
        for entity in unpublished.drain(..) {
            if let (Some(row), Some(component)) = (rows.get_mut(entity), world.get(entity)) {
                self.publish(entity, component, row);
            }
        }
        if rows.is_empty() {
            return;
        }
        let changed = changed.get_or_insert_with(|| world.query_filtered());
        changed.iter(world).for_each(|(entity, component)| {
            if let Some(row) = rows.get_mut(entity) {
                self.publish(entity, component, row);
            }
        });
    }
}
