//! What `sync` expands to. Only generated code uses it.

mod field;
mod live;
mod table;

use std::{cell::OnceCell, rc::Rc};

use bevy_app::App;
use bevy_ecs::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{
    NewEntity,
    mapping::{CreationOnly, Mapping, RustNode},
};

pub use field::{Field, Fields, Importable, LiveValue};
pub use live::{Live, Slot};
use table::LiveTable;

use crate::tables::Tables;

/// A component with at least one live field.
pub struct LiveMapping<Class: RustNode, C: Component, F: Fields<Class, C>> {
    creation: CreationOnly<Class, C>,
    table: Rc<LiveTable<Class, C, F>>,
    tables: OnceCell<Tables>,
}

impl<Class: RustNode, C: Component, F: Fields<Class, C>> LiveMapping<Class, C, F> {
    pub fn new(creation: CreationOnly<Class, C>, fields: F) -> Self {
        Self {
            creation,
            table: Rc::new(LiveTable::new(fields)),
            tables: OnceCell::new(),
        }
    }
}

impl<Class: RustNode, C: Component, F: Fields<Class, C>> Mapping<Class>
    for LiveMapping<Class, C, F>
{
    type Component = C;

    fn install(&self, app: &mut App) {
        let tables = self.tables.get_or_init(|| Tables::of(app));
        tables.add(Class::class_id(), self.table.clone());
    }

    fn build(&self, class: &Class) -> C {
        self.creation.build(class)
    }

    fn connect(&self, node: &Gd<Class>, built: Option<&C>, entity: &NewEntity) {
        if self
            .tables
            .get()
            .is_some_and(|tables| tables.admit(node, entity))
        {
            self.table
                .bind(entity.world(), entity.id(), node.clone(), built);
        }
    }
}
