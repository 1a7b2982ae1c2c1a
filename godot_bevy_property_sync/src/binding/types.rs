//! What a property, or an element of a typed container, can hold.

use godot::{
    classes::{ClassDb, Script},
    global::type_string,
    prelude::*,
};

pub(super) struct Type {
    /// `NIL` for one that takes anything.
    pub kind: VariantType,
    /// For an object: the classes, separated by commas.
    pub classes: String,
    pub script: Option<Gd<Script>>,
}

impl Type {
    pub fn plain(kind: VariantType) -> Self {
        Self {
            kind,
            classes: String::new(),
            script: None,
        }
    }

    /// From an entry of a property list.
    pub fn of_property(property: &VarDictionary) -> Option<Self> {
        let kind = VariantType::try_from_ord(property.get_or_nil("type").try_to().ok()?)?;
        let mut declared = Self::plain(kind);
        if kind == VariantType::OBJECT {
            declared.classes = property.get_or_nil("class_name").to_string();
        }
        Some(declared)
    }

    /// `part` is empty for an array's elements, or `_key` or `_value` for a dictionary's.
    pub fn of_elements(container: &Variant, part: &str) -> Self {
        let ask = |what| container.call(&format!("get_typed{part}_{what}"), &[]);
        Self {
            kind: VariantType::from_ord(ask("builtin").to()),
            classes: ask("class_name").to_string(),
            script: ask("script").try_to().ok(),
        }
    }

    pub fn takes(&self, value: &Variant) -> bool {
        let Ok(object) = value.try_to::<Gd<Object>>() else {
            return converts(value.get_type(), self.kind);
        };
        let scripts = || std::iter::successors(object.get_script(), |it| it.get_base_script());
        let is_a = |class: &str| match ClassDb::singleton().class_exists(class) {
            true => object.is_class(class),
            false => class.is_empty() || scripts().any(|it| it.get_global_name() == class),
        };
        let mut classes = (self.classes.split(',')).filter(|class| !class.starts_with('-'));
        converts(VariantType::OBJECT, self.kind)
            && classes.any(is_a)
            && (self.script.as_ref()).is_none_or(|script| scripts().any(|it| it == *script))
    }

    pub fn name(&self) -> String {
        let script = self.script.as_ref().map(|it| it.get_global_name());
        match script.filter(|it| !it.is_empty()) {
            Some(class) => class.to_string(),
            None if self.classes.is_empty() => type_name(self.kind),
            None => self.classes.clone(),
        }
    }
}

/// Whether a value of type `from` can be stored as a `to` without loss.
pub(super) fn converts(from: VariantType, to: VariantType) -> bool {
    use VariantType as T;
    let is_text = |kind| [T::STRING, T::STRING_NAME, T::NODE_PATH].contains(&kind);
    from == to
        || to == T::NIL
        || (is_text(from) && is_text(to))
        || [(T::INT, T::FLOAT), (T::NIL, T::OBJECT)].contains(&(from, to))
}

pub(super) fn type_of(value: &Variant) -> String {
    match value.try_to::<Gd<Object>>() {
        Ok(object) => object.get_class().to_string(),
        Err(_) => type_name(value.get_type()),
    }
}

fn type_name(kind: VariantType) -> String {
    type_string(kind.ord().into()).to_string()
}
