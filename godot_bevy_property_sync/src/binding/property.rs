//! Sets a property by name. Godot would ignore an unknown one, and coerce or ignore a wrong type.

use godot::prelude::*;

use super::types::{Type, converts, type_of};

pub(super) struct Property {
    /// The last part of a name such as `modulate:a`, or else all of it.
    name: StringName,
    /// Such a name as a whole, and what comes before its last part.
    paths: Option<(NodePath, NodePath)>,
    /// The type of the last value that was found to fit, and the object that took it.
    fitting: Option<(VariantType, Option<InstanceId>)>,
    /// Looked up only when needed, because Godot lists all of an object's properties to tell it.
    declared: Option<Type>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum PropertyError {
    #[error(
        "the node has no such property to take the {given}; check the name in the Inspector's tooltip"
    )]
    Unknown { given: String },
    #[error("its `{0}` is null or unknown; set that before you bind a part of it")]
    NoOwner(String),
    #[error("the property takes {expected}, but the function gives {given}")]
    WrongType { expected: String, given: String },
    #[error("the property holds only {expected}, but the function gives it {given}")]
    WrongElement { expected: String, given: String },
}

impl Property {
    pub fn new(name: &str) -> Self {
        let split = name.rsplit_once(':');
        Self {
            name: split.map_or(name, |(_, last)| last).into(),
            paths: split.map(|(owner, _)| (name.into(), owner.into())),
            fitting: None,
            declared: None,
        }
    }

    pub fn set(&mut self, node: &mut Node, value: &Variant) -> Result<(), PropertyError> {
        let kind = value.get_type();
        // A material, say, may have been replaced since. A colour keeps its parts.
        let is_same_owner = |id| (self.owner(node)).is_some_and(|it| it.object_id() == Some(id));
        let fits = (self.fitting).is_some_and(|it| it.0 == kind && it.1.is_none_or(is_same_owner));
        if !fits || kind == VariantType::OBJECT {
            self.check(node, value)?;
        }
        let retyped = match kind {
            VariantType::ARRAY | VariantType::DICTIONARY => retype(value, &self.get(node))?,
            _ => None,
        };
        let value = retyped.as_ref().unwrap_or(value);
        match &self.paths {
            Some((path, _)) => node.set_indexed(path, value),
            None => node.set(&self.name, value),
        }
        Ok(())
    }

    fn get(&self, node: &Node) -> Variant {
        match &self.paths {
            Some((path, _)) => node.get_indexed(path),
            None => node.get(&self.name),
        }
    }

    /// What has the property, unless that is the node.
    fn owner(&self, node: &Node) -> Option<Variant> {
        self.paths.as_ref().map(|(_, it)| node.get_indexed(it))
    }

    fn check(&mut self, node: &Node, value: &Variant) -> Result<(), PropertyError> {
        let owner = self.owner(node);
        if let Some((owner, (_, path))) = owner.as_ref().zip(self.paths.as_ref())
            && owner.is_nil()
        {
            return Err(PropertyError::NoOwner(path.to_string()));
        }
        let owner_id = owner.as_ref().and_then(Variant::object_id);
        let last = self.fitting.replace((value.get_type(), owner_id));
        self.declared
            .take_if(|_| last.is_some_and(|it| it.1 != owner_id));

        let current = self.get(node).get_type();
        let is_plain = ![VariantType::NIL, VariantType::OBJECT].contains(&current);
        if is_plain && converts(value.get_type(), current) {
            return Ok(());
        }
        if self.declared.is_none() {
            // A part of a value is not listed, and keeps its type.
            let as_it_is = (current != VariantType::NIL).then(|| Type::plain(current));
            self.declared = self.look_up(node, owner).or(as_it_is);
        }
        match &self.declared {
            Some(declared) if declared.takes(value) => Ok(()),
            Some(declared) => Err(PropertyError::WrongType {
                expected: declared.name(),
                given: type_of(value),
            }),
            None => Err(PropertyError::Unknown {
                given: type_of(value),
            }),
        }
    }

    fn look_up(&self, node: &Node, owner: Option<Variant>) -> Option<Type> {
        let name = GString::from(&self.name);
        let properties = match owner {
            Some(it) if it.get_type() == VariantType::DICTIONARY => None,
            _ if name.begins_with("metadata/") => None,
            Some(it) => Some(it.try_to::<Gd<Object>>().ok()?.get_property_list()),
            None => Some(node.get_property_list()),
        };
        // Dictionaries and metadata take any name and any value.
        let Some(properties) = properties else {
            return Some(Type::plain(VariantType::NIL));
        };
        let name = name.to_variant();
        Type::of_property(&(properties.iter_shared()).find(|it| it.get_or_nil("name") == name)?)
    }
}

/// Godot ignores a container that is typed differently from the `current` one, so this gives a copy
/// of the right type.
fn retype(value: &Variant, current: &Variant) -> Result<Option<Variant>, PropertyError> {
    if current.get_type() != value.get_type()
        || !current.call("is_typed", &[]).booleanize()
        || (current.call("is_same_typed", std::slice::from_ref(value))).booleanize()
    {
        return Ok(None);
    }
    let parts = match value.get_type() {
        VariantType::ARRAY => vec![("", value.clone())],
        _ => vec![
            ("_key", value.call("keys", &[])),
            ("_value", value.call("values", &[])),
        ],
    };
    for (part, elements) in parts {
        let (expected, elements) = (Type::of_elements(current, part), elements.to::<AnyArray>());
        if let Some(misfit) = elements.iter_shared().find(|it| !expected.takes(it)) {
            return Err(PropertyError::WrongElement {
                expected: expected.name(),
                given: type_of(&misfit),
            });
        }
    }
    let retyped = current.call("duplicate", &[]);
    retyped.call("assign", std::slice::from_ref(value));
    Ok(Some(retyped))
}
