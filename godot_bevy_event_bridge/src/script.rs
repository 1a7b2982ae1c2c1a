//! Sending from scripts.

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use godot::prelude::*;
use godot_bevy_core::{EventHandler, GodotHost, report};

use crate::{
    GodotEventSender,
    describe::describe,
    registry::{Decoder, Registry},
};

/// Puts the bridge behind the node's `send_event`. A plain `App` has no node.
pub(crate) fn serve(world: &mut World) {
    if !world.contains_non_send::<GodotHost>() {
        return;
    }
    let registry = world.remove_resource::<Registry>().unwrap_or_default().0;
    let names: Vec<_> = registry.keys().map(|name| format!("`{name}`")).collect();
    let bridge = Bridge {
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
    decoders: HashMap<StringName, Decoder>,
    known_names: String,
}

impl EventHandler for Bridge {
    fn send(&self, name: &StringName, payload: Variant) -> bool {
        let decoder = self.decoder(name, &payload);
        decoder.is_some_and(|decoder| self.decode(name, decoder, &payload))
    }

    fn send_many(&self, name: &StringName, payloads: Variant) -> bool {
        let Some(decoder) = self.decoder(name, &payloads) else {
            return false;
        };
        let mut all_accepted = true;
        let is_list = for_each_element(&payloads, |payload| {
            all_accepted &= self.decode(name, decoder, &payload);
        });
        if !is_list {
            report::warn(format_args!(
                "the events `{name}` were dropped: `send_events` takes an array or a packed array, \
                 but got {}",
                describe(&payloads)
            ));
        }
        is_list && all_accepted
    }
}

impl Bridge {
    #[inline]
    fn decoder(&self, name: &StringName, payload: &Variant) -> Option<&Decoder> {
        let decoder = self.decoders.get(name);
        if decoder.is_none() {
            report::warn(format_args!(
                "the event `{name}` with {} was dropped: no such name was registered with \
                 `add_godot_event`. Registered names: {}",
                describe(payload),
                self.known_names
            ));
        }
        decoder
    }

    #[inline]
    fn decode(&self, name: &StringName, decoder: &Decoder, payload: &Variant) -> bool {
        let culprit = || {
            format!(
                "the mapper of the event `{name}`, given {},",
                describe(payload)
            )
        };
        match report::guard(culprit, || (decoder.send)(payload.clone(), &self.sender)) {
            Some(Some(sent)) => sent.is_ok(),
            Some(None) => {
                report::warn(format_args!(
                    "the event `{name}` was dropped: {} does not convert to `{}`. Types must match \
                     exactly, so send 1 for an int and 1.0 for a float",
                    describe(payload),
                    decoder.event
                ));
                false
            }
            None => false,
        }
    }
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
