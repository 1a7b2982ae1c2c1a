//! Sending from scripts.

use std::{
    fmt::Display,
    sync::atomic::{AtomicUsize, Ordering},
};

use bevy_ecs::prelude::*;
use bevy_platform::hash::FixedHasher;
use godot::prelude::*;
use godot_bevy_core::{EventHandler, GodotHost, GodotNodeHandle, report};
use indexmap::IndexMap;

use crate::{
    GodotEventSender, SendError,
    describe::describe,
    registry::{Entry, Registry},
};

/// Puts the bridge behind the node's `send_event`.
pub(crate) fn serve(world: &mut World) {
    let registry = world
        .remove_resource::<Registry<Decoder>>()
        .unwrap_or_default()
        .into_entries();
    let names: Vec<_> = registry.keys().map(|name| format!("`{name}`")).collect();
    let bridge = Bridge {
        last_used: AtomicUsize::new(0),
        sender: world.resource::<GodotEventSender>().clone(),
        known_names: if names.is_empty() {
            "none".into()
        } else {
            names.join(", ")
        },
        decoders: registry
            .into_iter()
            .map(|(name, it)| (StringName::from(&name), it))
            .collect(),
    };
    world.non_send_mut::<GodotHost>().set_event_handler(bridge);
}

pub(crate) struct Bridge {
    pub sender: GodotEventSender,
    decoders: IndexMap<StringName, Entry<Decoder>, FixedHasher>,
    /// Events come in runs of one name, and hashing a name is an engine call.
    last_used: AtomicUsize,
    known_names: String,
}

/// One name under which scripts send.
pub(crate) enum Decoder {
    Plain(Box<dyn Fn(&Variant, &GodotEventSender) -> Decoded + Send + Sync>),
    Aimed(Box<dyn Fn(&Variant, &GodotEventSender, GodotNodeHandle) -> Decoded + Send + Sync>),
}

/// `None` if the mapper rejected the payload.
type Decoded = Option<Result<(), SendError>>;

impl EventHandler for Bridge {
    fn send(&self, name: &StringName, payload: Variant) -> bool {
        let entry = self.look_up(name, &payload);
        entry.is_some_and(|entry| self.decode(name, entry, None, &payload))
    }

    fn send_to(&self, node: GodotNodeHandle, name: &StringName, payload: Variant) -> bool {
        let entry = self.look_up(name, &payload);
        entry.is_some_and(|entry| self.decode(name, entry, Some(node), &payload))
    }

    fn send_many(&self, name: &StringName, payloads: Variant) -> bool {
        let Some(entry) = self.look_up(name, &payloads) else {
            return false;
        };
        let mut all_accepted = true;
        let is_list = for_each_element(&payloads, |payload| {
            all_accepted &= self.decode(name, entry, None, &payload);
        });
        if !is_list {
            return dropped(
                name,
                &payloads,
                "`send_events` takes an array or a packed array",
            );
        }
        all_accepted
    }
}

impl Bridge {
    #[inline]
    fn look_up(&self, name: &StringName, payload: &Variant) -> Option<&Entry<Decoder>> {
        let last = self
            .decoders
            .get_index(self.last_used.load(Ordering::Relaxed));
        if let Some((_, entry)) = last.filter(|(last, _)| *last == name) {
            return Some(entry);
        }
        let Some((position, _, entry)) = self.decoders.get_full(name) else {
            let known = &self.known_names;
            dropped(
                name,
                payload,
                format_args!("no such name is registered. These are: {known}"),
            );
            return None;
        };
        self.last_used.store(position, Ordering::Relaxed);
        Some(entry)
    }

    #[inline]
    fn decode(
        &self,
        name: &StringName,
        Entry {
            event,
            value: decoder,
        }: &Entry<Decoder>,
        node: Option<GodotNodeHandle>,
        payload: &Variant,
    ) -> bool {
        let culprit = || {
            format!(
                "the mapper of the event `{name}`, given {},",
                describe(payload)
            )
        };
        let decoded = match (decoder, node) {
            (Decoder::Plain(send), None) => report::guard(culprit, || send(payload, &self.sender)),
            (Decoder::Aimed(send), Some(node)) => {
                report::guard(culprit, || send(payload, &self.sender, node))
            }
            (Decoder::Plain(_), Some(_)) => {
                return dropped(
                    name,
                    payload,
                    "it is not an entity event, so use `send_event`",
                );
            }
            (Decoder::Aimed(_), None) => {
                return dropped(
                    name,
                    payload,
                    "it is an entity event, so use `send_event_to`",
                );
            }
        };
        match decoded {
            Some(Some(sent)) => sent.is_ok(),
            Some(None) => dropped(
                name,
                payload,
                format_args!(
                    "that does not convert to `{event}`. A value must be in range and of the exact \
                     type: 1 for an int, 1.0 for a float"
                ),
            ),
            None => false,
        }
    }
}

/// Warns, and returns `false`.
#[cold]
fn dropped(name: &StringName, payload: &Variant, reason: impl Display) -> bool {
    let reason = reason.to_string();
    report::warn_in_series((name, payload.get_type().ord(), &reason), || {
        format!(
            "the event `{name}` with {} was dropped: {reason}",
            describe(payload)
        )
    });
    false
}

/// Returns whether `list` is an array or a packed array.
fn for_each_element(list: &Variant, mut visit: impl FnMut(Variant)) -> bool {
    macro_rules! packed {
        ($array:ty) => {
            // A copy, because a mapper may run the script that owns the array.
            for element in list.to::<$array>().to_vec() {
                visit(element.to_variant());
            }
        };
    }
    match list.get_type() {
        VariantType::ARRAY => {
            let elements: Vec<_> = list.to::<AnyArray>().iter_shared().collect();
            elements.into_iter().for_each(visit);
        }
        VariantType::PACKED_BYTE_ARRAY => packed!(PackedByteArray),
        VariantType::PACKED_INT32_ARRAY => packed!(PackedInt32Array),
        VariantType::PACKED_INT64_ARRAY => packed!(PackedInt64Array),
        VariantType::PACKED_FLOAT32_ARRAY => packed!(PackedFloat32Array),
        VariantType::PACKED_FLOAT64_ARRAY => packed!(PackedFloat64Array),
        VariantType::PACKED_STRING_ARRAY => packed!(PackedStringArray),
        VariantType::PACKED_VECTOR2_ARRAY => packed!(PackedVector2Array),
        VariantType::PACKED_VECTOR3_ARRAY => packed!(PackedVector3Array),
        VariantType::PACKED_COLOR_ARRAY => packed!(PackedColorArray),
        // Those that not every API level has a type for.
        kind if kind.ord() > VariantType::ARRAY.ord() => {
            for index in 0..list.call("size", &[]).to::<i64>() {
                visit(list.call("get", &[index.to_variant()]));
            }
        }
        _ => return false,
    }
    true
}
