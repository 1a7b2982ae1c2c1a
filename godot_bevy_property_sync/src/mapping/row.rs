//! The live fields of one component on one node.

use std::{cell::RefCell, marker::PhantomData, rc::Rc};

use bevy_ecs::{entity::EntityIndexSet, prelude::*, world::DeferredWorld};
use crossbeam_channel::Sender;
use godot::prelude::*;
use godot_bevy_core::{NewEntity, NodeRow, NodeTable, mapping::RustNode};

use super::field::{Fields, Pair};

/// What all rows of a table use.
pub struct Shared<F> {
    pub fields: F,
    /// For the entities whose nodes were edited.
    pub edited: Sender<Entity>,
    /// The entities with an edit of Bevy's that change detection may not show.
    pub unpublished: RefCell<EntityIndexSet>,
}

pub struct Row<Class: RustNode, C: Component, F: Fields<Class, C>> {
    node: Gd<Class>,
    shared: Rc<Shared<F>>,
    states: F::States,
    is_connected: bool,
    component: PhantomData<C>,
}

impl<Class: RustNode, C: Component, F: Fields<Class, C>> Row<Class, C, F> {
    /// Bevy's values win, unless the component is then built from the node.
    pub fn open(shared: &Rc<Shared<F>>, node: &Gd<Class>, entity: &NewEntity) -> Self {
        if entity.has::<C>() {
            shared.unpublished.borrow_mut().insert(entity.id());
        }
        Self {
            node: node.clone(),
            shared: shared.clone(),
            states: Default::default(),
            is_connected: false,
            component: PhantomData,
        }
    }

    pub fn connect(&mut self, entity: Entity, class: &Class, built: Option<&C>) {
        let Shared { fields, edited, .. } = &*self.shared;
        fields.connect(&mut self.states, class, built, edited, entity);
        self.is_connected = true;
    }

    #[inline]
    pub fn has_godot_edit(&self) -> bool {
        (self.shared.fields).has_godot_edit(&self.states, &self.node.bind())
    }

    #[inline]
    pub fn has_bevy_edit(&self, component: &C) -> bool {
        self.shared.fields.has_bevy_edit(&self.states, component)
    }

    /// Returns whether an edit of Bevy's blocked one of Godot's.
    pub fn import(&mut self, node: &Node, entity: Entity, world: &mut DeferredWorld) -> bool {
        if !self.is_connected || node.is_queued_for_deletion() {
            return false;
        }
        let (fields, pair) = (&self.shared.fields, self.pair(entity));
        let class = fields.is_hand_written().then(|| self.node.bind());
        fields.import(&mut self.states, class.as_deref(), world, pair)
    }

    #[inline]
    pub fn publish(&mut self, node: &Node, entity: Entity, component: &C) {
        if node.is_queued_for_deletion() {
            return;
        }
        if !self.is_connected {
            self.connect(entity, &self.node.clone().bind(), None);
        }
        let (fields, pair) = (&self.shared.fields, self.pair(entity));
        let mut class = fields.is_hand_written().then(|| self.node.bind_mut());
        fields.publish(&mut self.states, class.as_deref_mut(), component, pair);
    }

    fn pair(&self, entity: Entity) -> Pair {
        let node = self.node.instance_id_unchecked();
        Pair { entity, node }
    }
}

impl<Class: RustNode, C: Component, F: Fields<Class, C>> NodeRow for Row<Class, C, F> {
    type Class = Node;

    const FOLLOWS_HANDLE: bool = true;

    fn read(&mut self, node: &mut Node, entity: Entity, world: &mut DeferredWorld) {
        if self.shared.fields.has_two_way() {
            self.import(node, entity, world);
        }
    }

    fn write(&mut self, node: &mut Node, entity: Entity, world: &mut DeferredWorld) {
        if let Some(component) = world.get(entity).filter(|it| self.has_bevy_edit(it)) {
            self.publish(node, entity, component);
        }
    }
}

/// Lets a component that was removed win when it comes back.
pub fn forget_snapshots<Class: RustNode, C: Component, F: Fields<Class, C>>(
    removed: On<Remove, C>,
    mut table: NonSendMut<NodeTable<Row<Class, C, F>>>,
) {
    if let Some(row) = table.row_mut(removed.entity) {
        F::forget_snapshots(&mut row.states);
    }
}
