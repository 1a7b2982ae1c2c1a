//! An app's tables of live nodes, and the systems that go through them.

use std::{cell::RefCell, rc::Rc};

use bevy_app::App;
use bevy_ecs::{message::MessageCursor, prelude::*};
use godot::{meta::ClassId, prelude::*};
use godot_bevy_core::{EntityTable, NewEntity, SceneTreeMessage, report};

pub(crate) fn read(world: &mut World) {
    for_each_table(world, |table, world| table.read(world));
}

pub(crate) fn write(world: &mut World) {
    for_each_table(world, |table, world| table.write(world));
}

pub(crate) fn catch_up(world: &mut World) {
    for_each_table(world, |_, _| {});
}

fn for_each_table(world: &mut World, action: impl Fn(&dyn Table, &mut World)) {
    let tables = world.non_send::<Tables>().clone();
    let mut state = tables.0.borrow_mut();
    state.unbind_removed(world);
    for (_, table) in &state.tables[..state.used] {
        table.note_removals(world);
        action(&**table, world);
    }
}

/// The live fields of one component, on the nodes of one class.
pub(crate) trait Table {
    fn unbind(&self, entity: Entity);

    /// Lets a component that was removed win when it comes back.
    fn note_removals(&self, world: &World);

    fn read(&self, world: &mut World);

    fn write(&self, world: &mut World);
}

/// A non-send resource.
#[derive(Clone, Default)]
pub(crate) struct Tables(Rc<RefCell<State>>);

#[derive(Default)]
struct State {
    is_enabled: bool,
    /// The first `used` have had a node. The others cost a frame nothing.
    tables: Vec<(ClassId, Rc<dyn Table>)>,
    used: usize,
    classes: EntityTable<ClassId>,
    messages: MessageCursor<SceneTreeMessage>,
}

impl Tables {
    pub fn of(app: &mut App) -> Self {
        app.init_non_send::<Self>()
            .world()
            .non_send::<Self>()
            .clone()
    }

    pub fn enable(&self) {
        self.0.borrow_mut().is_enabled = true;
    }

    pub fn add(&self, class: ClassId, table: Rc<dyn Table>) {
        self.0.borrow_mut().tables.push((class, table));
    }

    /// Makes ready for a binding, and returns whether the app syncs properties at all.
    pub fn admit<Class: Inherits<Node>>(&self, node: &Gd<Class>, entity: &NewEntity) -> bool {
        let mut state = self.0.borrow_mut();
        let class = Class::class_id();
        if state.start_using(class) && !state.is_enabled {
            report::error(format_args!(
                "{} has `sync` fields, which will not sync: add `GodotCorePlugins` or \
                 `PropertySyncPlugin` in the `#[bevy_app]` function",
                report::describe(node)
            ));
        }
        if state.is_enabled {
            // The end of the entity's last binding must not be taken for the end of this one.
            state.unbind_removed(entity.world());
            state.classes.insert(entity.id(), class);
        }
        state.is_enabled
    }
}

impl State {
    /// Returns whether this is the first node of its class.
    fn start_using(&mut self, class: ClassId) -> bool {
        let used_before = self.used;
        for position in used_before..self.tables.len() {
            if self.tables[position].0 == class {
                self.tables.swap(self.used, position);
                self.used += 1;
            }
        }
        self.used > used_before
    }

    fn unbind_removed(&mut self, world: &World) {
        for message in self
            .messages
            .read(world.resource::<Messages<SceneTreeMessage>>())
        {
            if let SceneTreeMessage::Removed { entity, .. } = message
                && let Some(class) = self.classes.remove(*entity)
            {
                let of_class = self.tables[..self.used]
                    .iter()
                    .filter(|(it, _)| *it == class);
                of_class.for_each(|(_, table)| table.unbind(*entity));
            }
        }
    }
}
