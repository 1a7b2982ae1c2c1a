//! Copies of many textures in one, so that their sprites can be drawn in one batch.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use bevy_platform::collections::HashMap;
use godot::{
    classes::{Image, ImageTexture, Texture2D, image::Format},
    prelude::*,
};

/// A page is this wide, and grows to be this high.
const SIDE: i32 = 4096;

/// These keep their pixels until they emit `changed`.
const STILL_CLASSES: &[&str] = &[
    "CompressedTexture2D",
    "PortableCompressedTexture2D",
    "ImageTexture",
    "GradientTexture1D",
    "GradientTexture2D",
];

pub(crate) struct AtlasPage {
    texture: Gd<ImageTexture>,
    shelves: RefCell<Shelves>,
    has_stale_copies: Rc<Cell<bool>>,
}

struct Shelves {
    image: Gd<Image>,
    /// Where each part of a texture has been copied to.
    corners: HashMap<(InstanceId, Rect2i), Vector2i>,
    /// Where the next copy goes, and where the next shelf would begin.
    cursor: Vector2i,
    bottom: i32,
    has_news: bool,
}

impl PartialEq for AtlasPage {
    fn eq(&self, other: &Self) -> bool {
        self.texture == other.texture
    }
}

impl AtlasPage {
    pub fn new() -> Self {
        let shelves = Shelves {
            image: Image::create_empty(SIDE, 1, false, Format::RGBA8).expect("it has a size"),
            corners: HashMap::new(),
            cursor: Vector2i::ZERO,
            bottom: 0,
            has_news: false,
        };
        Self {
            texture: ImageTexture::new_gd(),
            shelves: RefCell::new(shelves),
            has_stale_copies: Rc::default(),
        }
    }

    pub fn texture(&self) -> Gd<Texture2D> {
        self.texture.clone().upcast()
    }

    /// `None` unless a copy of `part` would look the same, and is small enough to be worth it. One
    /// that `is_needed` may lose its mipmaps.
    pub fn pixels_of(texture: &Gd<Texture2D>, part: Rect2i, is_needed: bool) -> Option<Gd<Image>> {
        let is_still = STILL_CLASSES.iter().any(|&it| texture.is_class(it));
        let is_small = part.size.x + 2 <= SIDE && (part.size.y + 2) * 2 <= SIDE + 4;
        let image = (is_still && is_small).then(|| texture.get_image())??;
        let mut image = image.duplicate_resource();
        if image.is_compressed() {
            image.decompress();
        }
        let is_plain = [Format::L8, Format::LA8, Format::RGB8, Format::RGBA8]
            .contains(&image.get_format())
            && image.get_size().to_vector2() == texture.get_size()
            && (is_needed || !image.has_mipmaps());
        is_plain.then(|| {
            image.convert(Format::RGBA8);
            image
        })
    }

    pub fn find(&self, texture: &Gd<Texture2D>, part: Rect2i) -> Option<Vector2i> {
        (self
            .shelves
            .borrow()
            .corners
            .get(&(texture.instance_id(), part)))
        .copied()
    }

    /// Returns where `part` of the texture's `pixels` is now, unless the page is full.
    pub fn add(
        &self,
        texture: &Gd<Texture2D>,
        pixels: &Gd<Image>,
        part: Rect2i,
    ) -> Option<Vector2i> {
        let shelves = &mut *self.shelves.borrow_mut();
        let room = part.size + Vector2i::splat(2);
        let mut start = shelves.cursor;
        if start.x + room.x > SIDE {
            start = Vector2i::new(0, shelves.bottom);
        }
        let end = Some(start + room).filter(|it| it.y <= SIDE)?;
        (shelves.cursor, shelves.bottom) =
            (Vector2i::new(end.x, start.y), shelves.bottom.max(end.y));
        if end.y > shelves.image.get_height() {
            (shelves.image).crop(
                SIDE,
                end.y.cast_unsigned().next_power_of_two().cast_signed(),
            );
        }
        let (id, corner) = (texture.instance_id(), start + Vector2i::ONE);
        if !shelves.corners.keys().any(|it| it.0 == id) {
            let is_stale = self.has_stale_copies.clone();
            let note = self
                .texture
                .linked_callable("note_change", move |_| is_stale.set(true));
            texture.clone().connect("changed", &note);
        }
        shelves.corners.insert((id, part), corner);
        copy_with_border(&mut shelves.image, corner, pixels, part);
        shelves.has_news = true;
        Some(corner)
    }

    pub fn update(&self) {
        let shelves = &mut *self.shelves.borrow_mut();
        if self.has_stale_copies.take() {
            for (&(id, part), &corner) in &shelves.corners {
                let texture = Gd::try_from_instance_id(id).ok();
                if let Some(pixels) = texture.and_then(|it| Self::pixels_of(&it, part, true)) {
                    copy_with_border(&mut shelves.image, corner, &pixels, part);
                }
            }
            shelves.has_news = true;
        }
        if std::mem::take(&mut shelves.has_news) {
            self.texture.clone().set_image(&shelves.image);
        }
    }
}

/// The border repeats the outermost pixels, as the filter would at the edge of a texture.
fn copy_with_border(page: &mut Image, corner: Vector2i, pixels: &Gd<Image>, part: Rect2i) {
    // For one axis: where from, how many, and where to.
    let spans = |length: i32| [(0, 1, -1), (0, length, 0), (length - 1, 1, length)];
    for (from_y, height, to_y) in spans(part.size.y) {
        for (from_x, width, to_x) in spans(part.size.x) {
            let from = part.position + Vector2i::new(from_x, from_y);
            let from = Rect2i::new(from, Vector2i::new(width, height));
            page.blit_rect(pixels, from, corner + Vector2i::new(to_x, to_y));
        }
    }
}
