//! Applies the [rule](crate::rule) to the live fields of one component on one node.

use std::{any::type_name, sync::Arc};

use bevy_ecs::{component::Mutable, prelude::*};
use godot::prelude::*;
use godot_bevy_core::{mapping::RustNode, report};

use super::live::{Inbox, Slot};
use crate::rule::{Import, Snapshot};

/// A value that is wholly its own, so that a copy of it can show a later change.
///
/// Godot's shared types are not `Send`, which is how they are told apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be synced live",
    label = "needs a plain value that is `Clone + PartialEq + Send`",
    note = "Godot's arrays, dictionaries, `Variant` and `Gd` are unsupported, even with converters",
    note = "sync a separate plain property, or remove `sync` to copy this one only at creation"
)]
pub trait LiveValue: Clone + PartialEq + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + PartialEq + Send + 'static> LiveValue for T {}

/// The mutability of a component that Godot's edits can be imported into.
#[diagnostic::on_unimplemented(
    message = "`{C}` is an immutable component, so Godot's edits cannot be imported into it",
    label = "needs a mutable component",
    note = "use `sync = to_godot`, or remove `#[component(immutable)]`"
)]
pub trait Importable<C> {
    fn get_mut(world: &mut World, entity: Entity) -> Option<Mut<'_, C>>;
}

#[diagnostic::do_not_recommend]
impl<C: Component<Mutability = Mutable>> Importable<C> for Mutable {
    fn get_mut(world: &mut World, entity: Entity) -> Option<Mut<'_, C>> {
        world.get_mut(entity)
    }
}

/// One live field: `G` is its type in the class, and `B` its type in the component `C`.
pub struct Field<Class, C, G, B> {
    name: &'static str,
    property: fn(&mut Class) -> Slot<'_, G>,
    get: fn(&C) -> &B,
    into: fn(B) -> G,
    inbound: Option<Inbound<C, G, B>>,
}

struct Inbound<C, G, B> {
    component: fn(&mut World, Entity) -> Option<Mut<'_, C>>,
    get_mut: fn(&mut C) -> &mut B,
    with: fn(G) -> B,
}

impl<Class, C: Component, G, B> Field<Class, C, G, B> {
    pub fn to_godot(
        name: &'static str,
        property: fn(&mut Class) -> Slot<'_, G>,
        get: fn(&C) -> &B,
        into: fn(B) -> G,
    ) -> Self
    where
        G: LiveValue,
        B: LiveValue,
    {
        Self {
            name,
            property,
            get,
            into,
            inbound: None,
        }
    }

    pub fn two_way(self, get_mut: fn(&mut C) -> &mut B, with: fn(G) -> B) -> Self
    where
        C::Mutability: Importable<C>,
    {
        let inbound = Some(Inbound {
            component: <C::Mutability as Importable<C>>::get_mut,
            get_mut,
            with,
        });
        Self { inbound, ..self }
    }
}

/// The node and entity whose fields are being synced.
pub struct Pair<'a> {
    pub entity: Entity,
    pub node: InstanceId,
    pub inbox: &'a Arc<Inbox>,
}

impl Pair<'_> {
    #[cold]
    fn blame<C>(&self, converter: &str, field: &str) -> String {
        let node = report::describe_id(self.node);
        format!(
            "the `{converter}` converter of `{}.{field}` on {node}",
            type_name::<C>()
        )
    }
}

/// A list of fields: `(first, (second, ()))`. The default bodies are those of the empty list.
pub trait Fields<Class, C>: 'static {
    /// By default, Bevy's values win.
    type Snapshots: Default;

    fn seed(&self, _: &mut Class, _: &C) -> Self::Snapshots {
        Default::default()
    }

    /// Asks the two-way fields to report their next edit, and returns whether one cannot.
    fn arm(&self, _: &mut Class, _: &Pair) -> bool {
        false
    }

    fn has_godot_edit(&self, _: &Self::Snapshots, _: &mut Class) -> bool {
        false
    }

    fn has_bevy_edit(&self, _: &Self::Snapshots, _: &C) -> bool {
        false
    }

    /// Returns whether an edit of Bevy's blocked one of Godot's.
    fn import(&self, _: &mut Self::Snapshots, _: &mut Class, _: &mut World, _: &Pair) -> bool {
        false
    }

    fn publish(&self, _: &mut Self::Snapshots, _: &mut Class, _: &C, _: &Pair) {}
}

impl<Class, C> Fields<Class, C> for () {
    type Snapshots = ();
}

impl<Class, C, G, B, Rest> Fields<Class, C> for (Field<Class, C, G, B>, Rest)
where
    Class: RustNode,
    C: Component,
    G: Clone + PartialEq + 'static,
    B: Clone + PartialEq + 'static,
    Rest: Fields<Class, C>,
{
    type Snapshots = (Snapshot<B, G>, Rest::Snapshots);

    fn seed(&self, class: &mut Class, component: &C) -> Self::Snapshots {
        let (field, rest) = self;
        let snapshot = Snapshot::agreed((field.get)(component), (field.property)(class).value);
        (snapshot, rest.seed(class, component))
    }

    #[inline]
    fn arm(&self, class: &mut Class, pair: &Pair) -> bool {
        let (field, rest) = self;
        let is_silent = field.inbound.is_some() && {
            let watchers = (field.property)(class).watchers;
            watchers.map(|it| it.arm(pair.inbox, pair.entity)).is_none()
        };
        is_silent | rest.arm(class, pair)
    }

    #[inline]
    fn has_godot_edit(&self, snapshots: &Self::Snapshots, class: &mut Class) -> bool {
        let (field, rest) = self;
        (field.inbound.is_some() && snapshots.0.has_godot_edit((field.property)(class).value))
            || rest.has_godot_edit(&snapshots.1, class)
    }

    #[inline]
    fn has_bevy_edit(&self, snapshots: &Self::Snapshots, component: &C) -> bool {
        let (field, rest) = self;
        snapshots.0.has_bevy_edit((field.get)(component))
            || rest.has_bevy_edit(&snapshots.1, component)
    }

    #[inline]
    fn import(
        &self,
        snapshots: &mut Self::Snapshots,
        class: &mut Class,
        world: &mut World,
        pair: &Pair,
    ) -> bool {
        let (field, rest) = self;
        let mut is_blocked = false;
        if let Some(inbound) = &field.inbound
            && let Some(mut component) = (inbound.component)(world, pair.entity)
        {
            let convert = |raw| {
                report::guard(
                    || pair.blame::<C>("with", field.name),
                    || (inbound.with)(raw),
                )
            };
            match snapshots.0.import(
                (field.get)(&component),
                (field.property)(class).value,
                convert,
            ) {
                Import::Nothing => {}
                Import::Blocked => is_blocked = true,
                Import::Value(value) => *(inbound.get_mut)(&mut component) = value,
            }
        }
        is_blocked | rest.import(&mut snapshots.1, class, world, pair)
    }

    #[inline]
    fn publish(
        &self,
        snapshots: &mut Self::Snapshots,
        class: &mut Class,
        component: &C,
        pair: &Pair,
    ) {
        let (field, rest) = self;
        let slot = (field.property)(class);
        let convert = |value| {
            report::guard(
                || pair.blame::<C>("into", field.name),
                || (field.into)(value),
            )
        };
        if let Some(raw) = snapshots
            .0
            .publish((field.get)(component), slot.value, convert)
        {
            *slot.value = raw;
            if let Some(watchers) = slot.watchers {
                watchers.notify(Some(pair.inbox));
            }
        }
        rest.publish(&mut snapshots.1, class, component, pair);
    }
}
