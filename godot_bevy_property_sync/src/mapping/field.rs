//! Applies the [rule](crate::rule) to the live fields of one component on one node.

use std::any::type_name;

use bevy_ecs::{component::Mutable, prelude::*, world::DeferredWorld};
use crossbeam_channel::Sender;
use godot::prelude::*;
use godot_bevy_core::{mapping::RustNode, report};

use super::live::{Live, Subscription};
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
    fn get_mut<'w>(world: &'w mut DeferredWorld, entity: Entity) -> Option<Mut<'w, C>>;
}

#[diagnostic::do_not_recommend]
impl<C: Component<Mutability = Mutable>> Importable<C> for Mutable {
    fn get_mut<'w>(world: &'w mut DeferredWorld, entity: Entity) -> Option<Mut<'w, C>> {
        world.get_mut(entity)
    }
}

/// Where a class stores a live property.
pub enum Property<Class, G> {
    Generated(fn(&Class) -> &Live<G>),
    /// It reports nothing, and reaching it takes a bind.
    HandWritten(fn(&Class) -> &G, fn(&mut Class) -> &mut G),
}

/// One live field: `G` is its type in the class, and `B` its type in the component `C`.
pub struct Field<Class, C, G, B> {
    name: &'static str,
    property: Property<Class, G>,
    get: fn(&C) -> &B,
    into: fn(B) -> G,
    inbound: Option<Inbound<C, G, B>>,
}

struct Inbound<C, G, B> {
    component: for<'w> fn(&'w mut DeferredWorld, Entity) -> Option<Mut<'w, C>>,
    get_mut: fn(&mut C) -> &mut B,
    with: fn(G) -> B,
}

impl<Class, C: Component, G, B> Field<Class, C, G, B> {
    pub fn to_godot(
        name: &'static str,
        property: Property<Class, G>,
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
#[derive(Clone, Copy)]
pub struct Pair {
    pub entity: Entity,
    pub node: InstanceId,
}

impl Pair {
    #[cold]
    fn blame<C>(self, converter: &str, field: &str) -> String {
        let node = report::describe_id(self.node);
        format!(
            "the `{converter}` converter of `{}.{field}` on {node}",
            type_name::<C>()
        )
    }
}

/// What a row keeps for one field.
pub struct State<B, G> {
    snapshot: Snapshot<B, G>,
    /// Only in a generated class.
    subscription: Option<Subscription<G>>,
}

impl<B, G> Default for State<B, G> {
    fn default() -> Self {
        Self {
            snapshot: Snapshot::default(),
            subscription: None,
        }
    }
}

impl<Class, G: Clone> Property<Class, G> {
    #[inline]
    fn get(&self, subscription: &Option<Subscription<G>>, class: Option<&Class>) -> G {
        match (self, subscription, class) {
            (_, Some(subscription), _) => subscription.get(),
            (Self::HandWritten(get, _), _, Some(class)) => get(class).clone(),
            _ => unreachable!("a row connects to a generated class, and binds a hand-written one"),
        }
    }
}

/// A list of fields: `(first, (second, ()))`. The default bodies are those of the empty list.
///
/// The methods get the class only if it is hand-written.
pub trait Fields<Class, C>: 'static {
    /// By default, Bevy's values win.
    type States: Default;

    fn is_hand_written(&self) -> bool {
        false
    }

    fn has_two_way(&self) -> bool {
        false
    }

    /// Subscribes to the properties. The two sides agree if the component was built from the node.
    fn connect(
        &self,
        _: &mut Self::States,
        _: &Class,
        _: Option<&C>,
        _: &Sender<Entity>,
        _: Entity,
    ) {
    }

    fn forget_snapshots(_: &mut Self::States) {}

    /// Polls a hand-written class.
    fn has_godot_edit(&self, _: &Self::States, _: &Class) -> bool {
        false
    }

    fn has_bevy_edit(&self, _: &Self::States, _: &C) -> bool {
        false
    }

    /// Returns whether an edit of Bevy's blocked one of Godot's.
    fn import(
        &self,
        _: &mut Self::States,
        _: Option<&Class>,
        _: &mut DeferredWorld,
        _: Pair,
    ) -> bool {
        false
    }

    fn publish(&self, _: &mut Self::States, _: Option<&mut Class>, _: &C, _: Pair) {}
}

impl<Class, C> Fields<Class, C> for () {
    type States = ();
}

impl<Class, C, G, B, Rest> Fields<Class, C> for (Field<Class, C, G, B>, Rest)
where
    Class: RustNode,
    C: Component,
    G: Clone + PartialEq + 'static,
    B: Clone + PartialEq + 'static,
    Rest: Fields<Class, C>,
{
    type States = (State<B, G>, Rest::States);

    #[inline]
    fn is_hand_written(&self) -> bool {
        matches!(self.0.property, Property::HandWritten(..))
    }

    fn has_two_way(&self) -> bool {
        self.0.inbound.is_some() || self.1.has_two_way()
    }

    fn connect(
        &self,
        (state, others): &mut Self::States,
        class: &Class,
        built: Option<&C>,
        inbox: &Sender<Entity>,
        entity: Entity,
    ) {
        let (field, rest) = self;
        if let (Property::Generated(live), None) = (&field.property, &state.subscription) {
            let inbox = field.inbound.as_ref().map(|_| inbox);
            state.subscription = Some(live(class).subscribe(inbox, entity));
        }
        if let Some(component) = built {
            let godot = field.property.get(&state.subscription, Some(class));
            state.snapshot = Snapshot::agreed((field.get)(component), &godot);
        }
        rest.connect(others, class, built, inbox, entity);
    }

    fn forget_snapshots((state, others): &mut Self::States) {
        state.snapshot = Snapshot::default();
        Rest::forget_snapshots(others);
    }

    #[inline]
    fn has_godot_edit(&self, (state, others): &Self::States, class: &Class) -> bool {
        let (field, rest) = self;
        let has_edit = match (&field.property, &field.inbound) {
            (Property::HandWritten(get, _), Some(_)) => state.snapshot.has_godot_edit(get(class)),
            _ => false,
        };
        has_edit || rest.has_godot_edit(others, class)
    }

    #[inline]
    fn has_bevy_edit(&self, (state, others): &Self::States, component: &C) -> bool {
        let (field, rest) = self;
        state.snapshot.has_bevy_edit((field.get)(component))
            || rest.has_bevy_edit(others, component)
    }

    #[inline]
    fn import(
        &self,
        (state, others): &mut Self::States,
        class: Option<&Class>,
        world: &mut DeferredWorld,
        pair: Pair,
    ) -> bool {
        let (field, rest) = self;
        let mut is_blocked = false;
        // The property comes first, because reading it has its next edit reported.
        if let Some(inbound) = &field.inbound
            && let godot = field.property.get(&state.subscription, class)
            && let Some(mut component) = (inbound.component)(world, pair.entity)
        {
            let culprit = || pair.blame::<C>("with", field.name);
            let convert = |raw| report::guard(culprit, || (inbound.with)(raw));
            match state
                .snapshot
                .import((field.get)(&component), &godot, convert)
            {
                Import::Nothing => {}
                Import::Blocked => is_blocked = true,
                Import::Value(value) => *(inbound.get_mut)(&mut component) = value,
            }
        }
        is_blocked | rest.import(others, class, world, pair)
    }

    #[inline]
    fn publish(
        &self,
        (state, others): &mut Self::States,
        mut class: Option<&mut Class>,
        component: &C,
        pair: Pair,
    ) {
        let (field, rest) = self;
        let culprit = || pair.blame::<C>("into", field.name);
        let convert = |value| report::guard(culprit, || (field.into)(value));
        let godot = || field.property.get(&state.subscription, class.as_deref());
        if let Some(raw) = state
            .snapshot
            .publish((field.get)(component), godot, convert)
        {
            match (&state.subscription, &field.property, class.as_deref_mut()) {
                (Some(subscription), ..) => subscription.set(raw),
                (_, Property::HandWritten(_, get_mut), Some(class)) => *get_mut(class) = raw,
                _ => {}
            }
        }
        rest.publish(others, class, component, pair);
    }
}
