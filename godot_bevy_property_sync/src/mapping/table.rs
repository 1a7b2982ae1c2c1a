//! The nodes of one class, for one of its components, and which of them need a look.

use std::{marker::PhantomData, rc::Rc};

use bevy_ecs::prelude::*;
use crossbeam_channel::{Receiver, unbounded};
use godot_bevy_core::{IncludeDisabled, NodeTable, mapping::RustNode};

use super::{
    field::Fields,
    row::{Row, Shared},
};
use crate::tables::Table;

pub struct LiveTable<Class, C: Component, F> {
    pub shared: Rc<Shared<F>>,
    edited: Receiver<Entity>,
    /// Made at the first write, when the game has registered its disabling components.
    changed: Option<QueryState<(Entity, &'static C), (Changed<C>, IncludeDisabled)>>,
    class: PhantomData<Class>,
}

impl<Class, C: Component, F> LiveTable<Class, C, F> {
    pub fn new(fields: F) -> Self {
        let (sender, edited) = unbounded();
        Self {
            shared: Rc::new(Shared {
                fields,
                edited: sender,
                unpublished: Default::default(),
            }),
            edited,
            changed: None,
            class: PhantomData,
        }
    }
}

impl<Class: RustNode, C: Component, F: Fields<Class, C>> Table for LiveTable<Class, C, F> {
    fn read(&mut self, world: &mut World) {
        // Only what is there now, because a script's thread may go on editing.
        let mut edited: Vec<_> = self.edited.try_iter().take(self.edited.len()).collect();
        let fields = &self.shared.fields;
        let is_polled = fields.is_hand_written() && fields.has_two_way();
        if edited.is_empty() && !is_polled {
            return;
        }
        NodeTable::<Row<Class, C, F>>::scope(&mut world.into(), |rows, world| {
            if is_polled {
                let changed = rows.iter_mut().filter(|(_, row, _)| row.has_godot_edit());
                edited.extend(changed.map(|(entity, ..)| entity));
            }
            // A node reports each of its fields.
            edited.dedup();
            edited.retain(|&entity| {
                (rows.get_mut(entity)).is_some_and(|(row, node)| row.import(node, entity, world))
            });
        });
        // What is left was blocked. Should Bevy take its edit back, Godot's must not be forgotten.
        edited.sort_unstable();
        edited.dedup();
        self.shared.unpublished.borrow_mut().extend(&edited);
        for entity in edited.into_iter().filter(|_| !is_polled) {
            let _ = self.shared.edited.send(entity);
        }
    }

    fn write(&mut self, world: &mut World) {
        let changed = self.changed.get_or_insert_with(|| world.query_filtered());
        NodeTable::<Row<Class, C, F>>::scope(&mut world.into(), |rows, world| {
            let mut publish = |(entity, component)| {
                if rows
                    .row_mut(entity)
                    .is_some_and(|it| it.has_bevy_edit(component))
                    && let Some((row, node)) = rows.get_mut(entity)
                {
                    row.publish(node, entity, component);
                }
            };
            let unpublished = self.shared.unpublished.take().into_iter();
            unpublished
                .filter_map(|it| Some((it, world.get(it)?)))
                .for_each(&mut publish);
            changed.iter(world).for_each(publish);
        });
    }
}
