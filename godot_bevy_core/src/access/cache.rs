//! Keeps a typed pointer for each node that systems ask for.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    rc::Rc,
};

use godot::{meta::ClassId, prelude::*};

use crate::has_engine;

/// Typed pointers to nodes in the tree, because gdext compares class names on every cast.
///
/// The tree's watcher evicts a node as it leaves, so whatever is cached is alive.
#[derive(Clone, Default)]
pub(crate) struct NodeCache(Rc<Shared>);

#[derive(Default)]
struct Shared {
    // A game asks for a handful of classes, which a scan finds sooner than a hash would.
    tables: RefCell<Vec<(ClassId, Box<dyn Evict>)>>,
    is_watched: Cell<bool>,
}

/// Indexed as Godot's own table of objects is, so that a query reads it about in order. A node is
/// `None` while it is lent out.
struct Table<T: GodotClass>(Vec<Option<(InstanceId, Option<Gd<T>>)>>);

impl<T: GodotClass> Table<T> {
    #[inline]
    fn get_mut(&mut self, id: InstanceId) -> Option<&mut Option<Gd<T>>> {
        let (owner, node) = self.0.get_mut(slot(id))?.as_mut()?;
        (*owner == id).then_some(node)
    }

    fn insert(&mut self, id: InstanceId, node: Gd<T>) {
        if slot(id) >= self.0.len() {
            self.0.resize_with(slot(id) + 1, || None);
        }
        self.0[slot(id)] = Some((id, Some(node)));
    }
}

/// No two living objects share these bits, and Godot reuses them, so they stay small. Only speed
/// depends on that.
#[inline]
fn slot(id: InstanceId) -> usize {
    (id.to_i64() & 0xFF_FFFF) as usize
}

trait Evict: Any {
    fn evict(&mut self, id: InstanceId);
}

impl<T: GodotClass> Evict for Table<T> {
    fn evict(&mut self, id: InstanceId) {
        if self.get_mut(id).is_some() {
            self.0[slot(id)] = None;
        }
    }
}

impl NodeCache {
    pub fn start_caching(&self) {
        self.0.is_watched.set(true);
    }

    pub fn evict(&self, id: InstanceId) {
        for (_, table) in self.0.tables.borrow_mut().iter_mut() {
            table.evict(id);
        }
    }

    #[inline]
    pub fn get<T: Inherits<Node>>(&self, id: InstanceId) -> Option<Gd<T>> {
        self.with_table(|table| table.get_mut(id)?.clone())
            .or_else(|| self.look_up(id))
    }

    /// Nothing is borrowed during `action`, which may take nodes out of the tree.
    #[inline]
    pub fn lend<T: Inherits<Node>, R>(
        &self,
        id: InstanceId,
        action: impl FnOnce(&mut Gd<T>) -> R,
    ) -> Option<R> {
        let cached = self.with_table(|table| table.get_mut(id)?.take());
        let mut node = cached.or_else(|| self.look_up(id))?;
        let result = action(&mut node);
        if node.instance_id_unchecked() == id {
            self.with_table(|table| table.get_mut(id).map(|place| *place = Some(node)));
        }
        Some(result)
    }

    #[cold]
    fn look_up<T: Inherits<Node>>(&self, id: InstanceId) -> Option<Gd<T>> {
        if !self.0.is_watched.get() && !has_engine() {
            return None;
        }
        let node = Gd::<T>::try_from_instance_id(id).ok()?;
        if self.0.is_watched.get() && node.upcast_ref::<Node>().is_inside_tree() {
            self.with_table(|table| table.insert(id, node.clone()));
        }
        Some(node)
    }

    #[inline]
    fn with_table<T: GodotClass, R>(&self, action: impl FnOnce(&mut Table<T>) -> R) -> R {
        let mut tables = self.0.tables.borrow_mut();
        let wanted = T::class_id();
        let position = tables.iter().position(|(class, _)| *class == wanted);
        let position = position.unwrap_or_else(|| {
            tables.push((wanted, Box::new(Table::<T>(Vec::new()))));
            tables.len() - 1
        });
        let table: &mut dyn Any = &mut *tables[position].1;
        action(table.downcast_mut().expect("a class has one Rust type"))
    }
}
