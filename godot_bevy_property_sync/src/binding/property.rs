//! Sets a property by name. Godot would ignore an unknown one, and coerce or ignore a wrong type.

use godot::{classes::ClassDb, global::type_string, prelude::*};

pub(super) struct Property {
    name: StringName,
    /// For a name such as `modulate:a`.
    path: Option<NodePath>,
    /// The type of the last value that was found to fit.
    fitting: Option<VariantType>,
    /// Looked up only when needed, because Godot lists all of a node's properties to tell it.
    declared: Option<Declared>,
}

struct Declared {
    /// `NIL` for a property that takes anything.
    kind: VariantType,
    /// For an object: the classes, separated by commas.
    classes: String,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum PropertyError {
    #[error(
        "the node has no such property to take the {given}; check the name in the Inspector's tooltip"
    )]
    Unknown { given: String },
    #[error("the property takes {expected}, but the function gives {given}")]
    WrongType { expected: String, given: String },
}

impl Property {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            path: name.contains(':').then(|| name.into()),
            fitting: None,
            declared: None,
        }
    }

    pub fn set(&mut self, node: &mut Node, value: &Variant) -> Result<(), PropertyError> {
        let kind = value.get_type();
        if self.fitting != Some(kind) || kind == VariantType::OBJECT {
            self.check(node, value)?;
            self.fitting = Some(kind);
        }
        match &self.path {
            Some(path) => node.set_indexed(path, value),
            None => node.set(&self.name, value),
        }
        Ok(())
    }

    fn check(&mut self, node: &Node, value: &Variant) -> Result<(), PropertyError> {
        let current = match &self.path {
            Some(path) => node.get_indexed(path).get_type(),
            None => node.get(&self.name).get_type(),
        };
        let is_plain = ![VariantType::NIL, VariantType::OBJECT].contains(&current);
        if is_plain && converts(value.get_type(), current) {
            return Ok(());
        }
        if self.declared.is_none() {
            // A part of a value is not listed, and keeps its type.
            let as_it_is = Declared {
                kind: current,
                classes: String::new(),
            };
            self.declared = self
                .look_up(node)
                .or((current != VariantType::NIL).then_some(as_it_is));
        }
        let given = match value.try_to::<Gd<Object>>() {
            Ok(object) => object.get_class().to_string(),
            Err(_) => type_name(value.get_type()),
        };
        match &self.declared {
            None => Err(PropertyError::Unknown { given }),
            Some(declared) if declared.takes(value) => Ok(()),
            Some(Declared { kind, classes }) => {
                let expected = if classes.is_empty() {
                    type_name(*kind)
                } else {
                    classes.clone()
                };
                Err(PropertyError::WrongType { expected, given })
            }
        }
    }

    fn look_up(&self, node: &Node) -> Option<Declared> {
        let (name, properties) = (
            GString::from(&self.name).to_variant(),
            node.get_property_list(),
        );
        let property = properties
            .iter_shared()
            .find(|it| it.get_or_nil("name") == name)?;
        let kind = VariantType::try_from_ord(property.get_or_nil("type").try_to().ok()?)?;
        let classes =
            (kind == VariantType::OBJECT).then(|| property.get_or_nil("class_name").to_string());
        Some(Declared {
            kind,
            classes: classes.unwrap_or_default(),
        })
    }
}

impl Declared {
    fn takes(&self, value: &Variant) -> bool {
        let Ok(object) = value.try_to::<Gd<Object>>() else {
            return converts(value.get_type(), self.kind);
        };
        let class_db = ClassDb::singleton();
        // A name that is no engine class is a script's, whose setter does its own check.
        let may_be = |class: &str| object.is_class(class) || !class_db.class_exists(class);
        let mut classes = self
            .classes
            .split(',')
            .filter(|class| !class.starts_with('-'));
        converts(VariantType::OBJECT, self.kind) && classes.any(may_be)
    }
}

/// Whether a value of type `from` can be stored as a `to` without loss.
fn converts(from: VariantType, to: VariantType) -> bool {
    use VariantType as T;
    let is_text = |kind| [T::STRING, T::STRING_NAME, T::NODE_PATH].contains(&kind);
    from == to
        || to == T::NIL
        || (is_text(from) && is_text(to))
        || [(T::INT, T::FLOAT), (T::NIL, T::OBJECT)].contains(&(from, to))
}

fn type_name(kind: VariantType) -> String {
    type_string(kind.ord().into()).to_string()
}
