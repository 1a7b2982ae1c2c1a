//! What is known of nodes without asking the engine: that they are alive, and typed pointers.

use std::{any::Any, cell::RefCell, rc::Rc};

use godot::{meta::ClassId, prelude::*};

use crate::basics::engine::{find_node, has_engine};

/// The nodes that a batch has seen in the tree, and that have not left it since. Godot cannot free
/// one of them without a signal.
#[derive(Clone, Default)]
pub struct InTree(Rc<RefCell<Slots<()>>>);

impl InTree {
    #[inline]
    pub fn is_alive(&self, id: InstanceId) -> bool {
        self.0.borrow_mut().get_mut(id).is_some() || (has_engine() && id.lookup_validity())
    }

    pub fn insert(&self, id: InstanceId) {
        self.0.borrow_mut().insert(id, ());
    }

    pub fn remove(&self, id: InstanceId) {
        if let Some(slot) = self.0.borrow_mut().0.get_mut(slot(id)) {
            *slot = None;
        }
    }

    pub fn clear(&self) {
        self.0.take();
    }
}

/// A typed pointer for each node that systems ask for, because gdext compares class names on every
/// cast. The pointer to a freed node stays until another node takes its slot.
#[derive(Default)]
pub struct NodeCache {
    pub in_tree: InTree,
    // A game asks for a handful of classes, which a scan finds sooner than a hash would.
    by_class: RefCell<Vec<(ClassId, Box<dyn Any>)>>,
}

/// A pointer is `None` while it is lent out.
type Pointers<T> = Slots<Option<Gd<T>>>;

impl NodeCache {
    #[inline]
    pub fn get<T: Inherits<Node>>(&self, id: InstanceId) -> Option<Gd<T>> {
        self.with_cached(id, |cached| cached.clone())
            .or_else(|| self.look_up(id))
    }

    /// Nothing is borrowed during `action`, which may ask for any node again.
    #[inline]
    pub fn lend<T: Inherits<Node>, R>(
        &self,
        id: InstanceId,
        action: impl FnOnce(&mut Gd<T>) -> R,
    ) -> Option<R> {
        let cached = self.with_cached(id, Option::take);
        let mut node = cached.or_else(|| self.look_up(id))?;
        let result = action(&mut node);
        if node.instance_id_unchecked() == id {
            self.with_class(|pointers| pointers.get_mut(id).map(|place| *place = Some(node)));
        }
        Some(result)
    }

    #[inline]
    fn with_cached<T: GodotClass>(
        &self,
        id: InstanceId,
        get: impl FnOnce(&mut Option<Gd<T>>) -> Option<Gd<T>>,
    ) -> Option<Gd<T>> {
        let is_alive = self.in_tree.is_alive(id);
        is_alive.then(|| self.with_class(|pointers| get(pointers.get_mut(id)?)))?
    }

    #[cold]
    fn look_up<T: Inherits<Node>>(&self, id: InstanceId) -> Option<Gd<T>> {
        let node = find_node::<T>(id)?;
        self.with_class(|pointers| pointers.insert(id, Some(node.clone())));
        Some(node)
    }

    #[inline]
    fn with_class<T: GodotClass, R>(&self, action: impl FnOnce(&mut Pointers<T>) -> R) -> R {
        let (mut classes, wanted) = (self.by_class.borrow_mut(), T::class_id());
        let position = classes.iter().position(|(class, _)| *class == wanted);
        let position = position.unwrap_or_else(|| {
            classes.push((wanted, Box::new(Pointers::<T>::default())));
            classes.len() - 1
        });
        let pointers = classes[position].1.downcast_mut();
        action(pointers.expect("a class has one Rust type"))
    }
}

/// Indexed as Godot's own table of objects is, so that a query reads it about in order.
#[derive(Default)]
struct Slots<T>(Vec<Option<(InstanceId, T)>>);

impl<T> Slots<T> {
    #[inline]
    fn get_mut(&mut self, id: InstanceId) -> Option<&mut T> {
        let (owner, value) = self.0.get_mut(slot(id))?.as_mut()?;
        (*owner == id).then_some(value)
    }

    fn insert(&mut self, id: InstanceId, value: T) {
        if slot(id) >= self.0.len() {
            self.0.resize_with(slot(id) + 1, || None);
        }
        self.0[slot(id)] = Some((id, value));
    }
}

/// No two living objects share these bits, and Godot reuses them, so they stay small. Only speed
/// depends on that.
#[inline]
fn slot(id: InstanceId) -> usize {
    (id.to_i64() & 0xFF_FFFF) as usize
}
