//! Works out which part of which texture a sprite draws where, as Godot does.

use godot::{
    classes::{AtlasTexture, CanvasTexture, Texture2D},
    prelude::*,
};

use super::Obstacle;

/// One call of `draw_texture_rect_region`.
pub(super) struct Cutout {
    pub texture: Gd<Texture2D>,
    pub source: Rect2,
    /// A negative size flips the picture in place.
    pub target: Rect2,
    pub clips_filter: bool,
}

impl Cutout {
    /// The same from the texture behind any `AtlasTexture`s, with a source of positive size. `None`
    /// if it shows nothing.
    pub fn resolve(mut self) -> Result<Option<Self>, Obstacle> {
        while let Ok(atlas) = self.texture.clone().try_cast::<AtlasTexture>() {
            match self.within(&atlas) {
                Some(inner) => self = inner,
                None => return Ok(None),
            }
        }
        if self.texture.is_class("MeshTexture") || self.texture.get_script().is_some() {
            return Err(Obstacle::Texture(self.texture.get_class().into()));
        }
        let layered = self.texture.clone().try_cast::<CanvasTexture>();
        if layered.is_ok_and(|it| it.get_normal_texture().is_some()) {
            return Err(Obstacle::NormalMap);
        }
        self.target.size *= self.source.size.sign();
        self.source.size = self.source.size.abs();
        Ok(self.source.has_area().then_some(self))
    }

    fn within(&self, atlas: &AtlasTexture) -> Option<Self> {
        let texture = atlas.get_atlas()?;
        let mut region = atlas.get_region();
        region.size = region.size.floor();
        for axis in [Vector2Axis::X, Vector2Axis::Y] {
            if region.size[axis] == 0.0 {
                region.size[axis] = texture.get_size()[axis];
            }
        }
        let scale = self.target.size / self.source.size;
        let origin = self.source.position + region.position - atlas.get_margin().position;
        let source = region.intersect(Rect2::new(origin, self.source.size).abs())?;
        let mut skipped = source.position - origin;
        for axis in [Vector2Axis::X, Vector2Axis::Y] {
            if scale[axis] < 0.0 {
                skipped[axis] += source.size[axis] - self.source.size[axis];
            }
        }
        Some(Self {
            texture,
            source,
            target: Rect2::new(self.target.position + skipped * scale, source.size * scale),
            clips_filter: atlas.has_filter_clip(),
        })
    }

    /// Where the source's first corner is drawn, and the way from there to its last.
    pub fn corners(&self) -> Rect2 {
        let flipped = (-self.target.size).coord_max(Vector2::ZERO);
        Rect2::new(self.target.position + flipped, self.target.size)
    }
}
