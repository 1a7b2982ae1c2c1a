//! What a mapper gets.

use std::any::type_name;

use godot::{meta::GodotConvert, prelude::*};
use godot_bevy_core::{GodotNodeHandle, report};
use godot_bevy_event_bridge::{decode, describe};

use crate::ledger::Site;

/// One emission of a signal.
#[derive(Clone, Copy)]
pub struct Emission<'a> {
    pub(crate) arguments: &'a [&'a Variant],
    pub(crate) site: &'a Site,
}

impl<'a> Emission<'a> {
    /// The argument at `index`, if it [decodes](decode) as a `T`.
    ///
    /// One that is missing or of another type gives a warning. An object of another class and null
    /// do not, so that a mapper can choose by class. To try several types, use [`args`](Self::args).
    #[inline]
    pub fn arg<T: FromGodot>(&self, index: usize) -> Option<T> {
        let value = self.arguments.get(index).and_then(|it| decode(it));
        if value.is_none() {
            self.warn_of_mismatch::<T>(index);
        }
        value
    }

    /// A handle to the argument at `index`, if that is a node. An event cannot hold a `Gd`.
    pub fn node(&self, index: usize) -> Option<GodotNodeHandle> {
        self.arg::<Gd<Node>>(index).map(GodotNodeHandle::new)
    }

    /// All the arguments.
    pub fn args(&self) -> &'a [&'a Variant] {
        self.arguments
    }

    #[cold]
    fn warn_of_mismatch<T: GodotConvert>(&self, index: usize) {
        let argument = self.arguments.get(index);
        let kind = argument.map(|it| it.get_type());
        if T::godot_shape().variant_type() == VariantType::OBJECT
            && matches!(kind, Some(VariantType::OBJECT | VariantType::NIL))
        {
            return;
        }
        let (Site { source, signal, .. }, wanted) = (self.site, type_name::<T>());
        report::warn_in_series((signal, index, wanted), || {
            let found = match argument {
                Some(argument) => format!("that is {}", describe(argument)),
                None => format!("it has only {}", self.arguments.len()),
            };
            format!(
                "the mapper of `{signal}` on {} asks for argument {index} as a `{wanted}`, but {found}",
                report::describe_id(*source)
            )
        });
    }
}
