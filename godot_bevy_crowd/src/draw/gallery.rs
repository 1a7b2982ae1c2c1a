//! What lets different sprites share a batch: one table of pictures, one atlas, and materials that
//! look each sprite's picture up.

use std::{
    cell::RefCell,
    rc::{Rc, Weak},
};

use bevy_math::Vec2;
use godot::{
    classes::{Image, ImageTexture, Material, Texture2D, image::Format},
    prelude::*,
};
use slab::Slab;

use super::{
    atlas::AtlasPage,
    pages::Buffers,
    shader::{BatchMaterial, Materials},
};
use crate::bake::Obstacle;

/// Pictures in a row of the table. The shader reads a picture's column and row from a product of
/// floats, so both must stay small.
const COLUMNS: usize = 128;

#[derive(Default)]
struct Pictures {
    /// Where each is drawn, and which pixels it shows.
    rectangles: Slab<[Rect2; 2]>,
    has_news: bool,
}

/// A picture's place in the table, which is freed with this.
///
/// A `MultiMesh` has no room for it, since the colour and the custom data are the game's. But a 2D
/// instance's matrix has a third column that moves nothing. That holds [`code`](Self::code), multiplied
/// by the first two, and the shader divides it out again.
pub(crate) struct PictureKey(usize, Rc<RefCell<Pictures>>);

impl PictureKey {
    pub fn code(&self) -> Vec2 {
        Vec2::new((self.0 % COLUMNS) as f32, (self.0 / COLUMNS) as f32)
    }
}

impl Drop for PictureKey {
    fn drop(&mut self) {
        self.1.borrow_mut().rectangles.remove(self.0);
    }
}

#[derive(Default)]
pub(crate) struct Gallery {
    pictures: Rc<RefCell<Pictures>>,
    /// These two are made when the first scene needs them.
    table: Option<Gd<ImageTexture>>,
    pub(super) buffers: Option<Buffers>,
    pages: Vec<Weak<AtlasPage>>,
    materials: Materials,
}

impl Gallery {
    pub fn add_picture(&mut self, target: Rect2, source: Rect2) -> PictureKey {
        let mut pictures = self.pictures.borrow_mut();
        pictures.has_news = true;
        PictureKey(
            pictures.rectangles.insert([target, source]),
            self.pictures.clone(),
        )
    }

    /// Copies `texture` into the atlas, if it is one that can be, and tells where `source` is there.
    /// With `clips`, no pixel around `source` shows through the filter.
    pub fn pack(
        &mut self,
        texture: &Gd<Texture2D>,
        source: Rect2,
        clips: bool,
    ) -> Option<(Rc<AtlasPage>, Rect2)> {
        let whole = Rect2::new(Vector2::ZERO, texture.get_size());
        let copied = if clips { source } else { whole };
        let copied = Rect2i::from_position_end(
            copied.position.floor().to_vector2i(),
            copied.end().ceil().to_vector2i(),
        );
        if !whole.encloses(source) {
            return None;
        }
        let pages = || self.pages.iter().filter_map(Weak::upgrade);
        let known = pages().find_map(|page| Some((page.find(texture, copied)?, page)));
        let (corner, page) = match known {
            Some(known) => known,
            None => {
                let image = AtlasPage::pixels_of(texture, copied, clips)?;
                let add = |page: Rc<AtlasPage>| Some((page.add(texture, &image, copied)?, page));
                pages().find_map(add).or_else(|| {
                    let page = Rc::new(AtlasPage::new());
                    self.pages.push(Rc::downgrade(&page));
                    add(page)
                })?
            }
        };
        let shift = (corner - copied.position).to_vector2();
        Some((page, Rect2::new(source.position + shift, source.size)))
    }

    pub fn adapt(&mut self, material: Option<Gd<Material>>) -> Result<Rc<BatchMaterial>, Obstacle> {
        let table = self.table.get_or_insert_with(ImageTexture::new_gd);
        self.materials.adapt(material, table)
    }

    /// Sends Godot what has changed, and lends the buffers.
    pub(super) fn update(&mut self) -> Buffers {
        (self.pages).retain(|page| page.upgrade().inspect(|it| it.update()).is_some());
        self.materials.update();
        let mut pictures = self.pictures.borrow_mut();
        if std::mem::take(&mut pictures.has_news)
            && let Some(table) = &mut self.table
        {
            let rows = pictures.rectangles.capacity().div_ceil(COLUMNS);
            let (width, height) = (2 * COLUMNS as i32, rows as i32);
            let mut image =
                Image::create_empty(width, height, false, Format::RGBAF).expect("it has a size");
            for (key, rectangles) in &pictures.rectangles {
                for (half, Rect2 { position, size }) in rectangles.iter().enumerate() {
                    let texel = Color::from_rgba(position.x, position.y, size.x, size.y);
                    image.set_pixel(
                        (2 * (key % COLUMNS) + half) as i32,
                        (key / COLUMNS) as i32,
                        texel,
                    );
                }
            }
            table.set_image(&image);
        }
        self.buffers.take().unwrap_or_default()
    }
}
