//! The tree of entities.

use bevy_platform::collections::HashMap;
use godot::{
    classes::{Tree, TreeItem, control::SizeFlags, tree::SelectMode},
    prelude::*,
};

use super::{Gesture, Gestures};
use crate::protocol::{Key, PAGE, Row, View};

pub(super) struct TreePane {
    tree: Gd<Tree>,
    meanings: HashMap<InstanceId, Meaning>,
    shown: Vec<Row>,
}

#[derive(Clone, Copy)]
enum Meaning {
    Row(Key),
    /// Turns to the page of this row's children that starts at this position.
    Page(Key, usize),
}

impl TreePane {
    pub fn new(gestures: &Gestures) -> Self {
        let mut tree = Tree::new_alloc();
        tree.set_name("Entities");
        tree.set_v_size_flags(SizeFlags::EXPAND_FILL);
        tree.set_columns(2);
        tree.set_column_expand_ratio(0, 2);
        tree.set_select_mode(SelectMode::ROW);
        tree.set_hide_root(true);
        tree.create_item();
        let source = tree.clone();
        gestures.on(&mut tree, "item_selected", move |_| {
            Some(Gesture::Chose(source.get_selected()?.instance_id()))
        });
        gestures.on(&mut tree, "item_collapsed", |it| {
            Some(Gesture::Folded(it.first()?.object_id()?))
        });
        Self {
            tree,
            meanings: HashMap::new(),
            shown: Vec::new(),
        }
    }

    pub fn control(&self) -> &Gd<Tree> {
        &self.tree
    }

    pub fn choose(&mut self, item: InstanceId, view: &mut View) {
        match self.meanings.get(&item) {
            Some(&Meaning::Row(Key::Entity(entity))) => view.selected = Some(entity),
            Some(&Meaning::Page(key, first)) => _ = view.open.insert(key, first),
            _ => {}
        }
    }

    pub fn fold(&mut self, item: InstanceId, view: &mut View) {
        if let Some(&Meaning::Row(key)) = self.meanings.get(&item) {
            match Gd::<TreeItem>::from_instance_id(item).is_collapsed() {
                true => _ = view.open.remove(&key),
                false => _ = view.open.entry(key).or_default(),
            }
        }
    }

    /// Reuses the items that are there, which keeps the scrolling where it is.
    pub fn show(&mut self, rows: &[Row], view: &mut View) {
        if self.shown == rows {
            return;
        }
        self.shown = rows.to_vec();
        self.meanings.clear();
        self.tree.set_block_signals(true);
        if let Some(mut root) = self.tree.get_root() {
            self.fill(&mut root, None, rows, view);
        }
        self.tree.set_block_signals(false);
    }

    fn fill(&mut self, parent: &mut TreeItem, of: Option<&Row>, rows: &[Row], view: &View) {
        let mut unused = parent.get_first_child();
        let mut next_item = || {
            let item = unused.take().or_else(|| parent.create_child());
            let item = item.expect("a tree that is not being drawn makes items");
            unused = item.get_next();
            item
        };
        if let Some(of) = of.filter(|it| it.first > 0) {
            let page = Meaning::Page(of.key, of.first.saturating_sub(PAGE));
            self.set_page(next_item(), page, &format!("▲ {} before", of.first), view);
        }
        for row in rows {
            self.set_row(next_item(), row, view);
        }
        // This also gives a collapsed row the child that it needs to have an arrow.
        if let Some(of) = of.filter(|it| it.first + rows.len() < it.child_count) {
            let (next, count) = (of.first + rows.len(), of.child_count);
            let text = format!("▼ {} more", count - next);
            self.set_page(next_item(), Meaning::Page(of.key, next), &text, view);
        }
        while let Some(item) = unused {
            unused = item.get_next();
            item.free();
        }
    }

    fn set_row(&mut self, mut item: Gd<TreeItem>, row: &Row, view: &View) {
        let (remark, is_selected) = match row.key {
            Key::Folder(_) => (row.child_count.to_string(), false),
            Key::Entity(entity) => (row.class.clone(), view.selected == Some(entity)),
        };
        self.set(
            &mut item,
            Meaning::Row(row.key),
            [&row.name, &remark],
            is_selected,
        );
        item.set_collapsed(!view.open.contains_key(&row.key));
        self.fill(&mut item, Some(row), &row.children, view);
    }

    fn set_page(&mut self, mut item: Gd<TreeItem>, page: Meaning, text: &str, view: &View) {
        self.set(&mut item, page, [text, ""], false);
        self.fill(&mut item, None, &[], view);
    }

    fn set(
        &mut self,
        item: &mut Gd<TreeItem>,
        meaning: Meaning,
        texts: [&str; 2],
        is_selected: bool,
    ) {
        self.meanings.insert(item.instance_id(), meaning);
        for (column, text) in (0..).zip(texts) {
            item.set_text(column, text);
        }
        match (item.is_selected(0), is_selected) {
            (false, true) => item.select(0),
            (true, false) => item.deselect(0),
            _ => {}
        }
    }
}
