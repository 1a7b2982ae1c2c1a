//! Events that name nodes, whose entities their observers must find.

use bevy_ecs::prelude::*;
use godot::prelude::*;
use godot_bevy_core::GodotNodeHandle;
use smallvec::SmallVec;

use crate::{
    BridgedEvent, GodotEventSender, MakeEvent, SendError,
    delivery::{About, Aimed, Delivery, Plain},
};

/// How far into an array or a dictionary a node is looked for.
const MOST_ENTRIES: usize = 16;

impl GodotEventSender {
    /// For an event whose observers must find the entity of `node`, even if that had left the tree
    /// or been replaced when the event was sent.
    #[inline]
    pub fn about(&self, node: GodotNodeHandle) -> SenderAbout<'_> {
        SenderAbout {
            node: Some(node),
            ..self.about_values(None, &[])
        }
    }

    /// Like [`about`](Self::about), for an event that is made of Godot's `values`: it names their
    /// `source`, the nodes among them, and those in their arrays and dictionaries.
    #[inline]
    pub fn about_values<'a>(
        &'a self,
        source: Option<InstanceId>,
        values: &'a [&'a Variant],
    ) -> SenderAbout<'a> {
        SenderAbout {
            sender: self,
            node: None,
            source,
            values,
        }
    }

    #[inline]
    pub(crate) fn about_payload<'a>(&'a self, payload: &'a &'a Variant) -> SenderAbout<'a> {
        SenderAbout {
            // A node that names itself in `_enter_tree` has not changed the tree yet.
            node: payload
                .object_id_unchecked()
                .map(GodotNodeHandle::from_instance_id),
            ..self.about_values(None, std::slice::from_ref(payload))
        }
    }
}

/// Sends one event that names nodes. [`GodotEventSender::about`] makes it.
#[derive(Clone, Copy)]
pub struct SenderAbout<'a> {
    sender: &'a GodotEventSender,
    node: Option<GodotNodeHandle>,
    source: Option<InstanceId>,
    values: &'a [&'a Variant],
}

impl SenderAbout<'_> {
    /// Like [`GodotEventSender::send`].
    #[inline]
    pub fn send<E: BridgedEvent>(&self, event: E) -> Result<(), SendError> {
        self.queue(Plain(event))
    }

    /// Like [`GodotEventSender::send_to`].
    #[inline]
    pub fn send_to<E: BridgedEvent + EntityEvent>(
        &self,
        node: GodotNodeHandle,
        make: impl MakeEvent<E>,
    ) -> Result<(), SendError> {
        self.queue(Aimed { node, make })
    }

    #[inline]
    fn queue(&self, delivery: impl Delivery) -> Result<(), SendError> {
        // While the tree stands still, every entity is found anyway.
        if self.node.is_none() && !self.sender.timeline.has_changes() {
            return self.sender.queue(delivery);
        }
        match self.nodes() {
            nodes if nodes.is_empty() => self.sender.queue(delivery),
            nodes => self.sender.queue(About { nodes, delivery }),
        }
    }

    fn nodes(&self) -> SmallVec<[InstanceId; 2]> {
        let own = self.node.map(GodotNodeHandle::instance_id);
        let mut nodes = SmallVec::from_iter(own.into_iter().chain(self.source));
        let mut note = |value: &Variant| nodes.extend(value.object_id_unchecked());
        for value in self.values {
            match value.get_type() {
                VariantType::ARRAY => {
                    let array = value.to::<AnyArray>();
                    array
                        .iter_shared()
                        .take(MOST_ENTRIES)
                        .for_each(|it| note(&it));
                }
                VariantType::DICTIONARY => {
                    let dictionary = value.to::<AnyDictionary>();
                    dictionary
                        .iter_shared()
                        .take(MOST_ENTRIES)
                        .for_each(|(_, it)| note(&it));
                }
                _ => note(value),
            }
        }
        nodes
    }
}
