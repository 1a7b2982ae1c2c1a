//! The sprites or meshes of a crowd, in the order in which their entities were spawned.

mod showing;

use std::rc::Rc;

use bevy_math::{Vec2, Vec4};
use godot::builtin::Color;

use super::{Style, pages::Pages};
use crate::bake::color_to_vec;

/// In place of a style: the slot's entity has gone, or the part is not shown.
const VACANT: u16 = u16::MAX;
const HIDDEN: u16 = u16::MAX - 1;

pub(crate) struct Sheet {
    pub stage: usize,
    /// Two in 2D, and three in 3D.
    rows_per_slot: usize,
    /// Each slot's matrix, as a `MultiMesh` takes it. It is zero where nothing is shown.
    rows: Vec<[f32; 4]>,
    styles: Vec<u16>,
    /// Each of these is empty until a slot needs it.
    colors: Vec<Vec4>,
    shader_data: Vec<Vec4>,
    anchors: Vec<Vec2>,
    vacancies: usize,
    palette: Vec<PaletteEntry>,
    layers: Vec<Layer>,
    /// Whether any style but the first has been used. Until then the slots are shown as they lie.
    is_mixed: bool,
    is_tinted: bool,
}

pub(crate) struct OpenSheet<'a, const N: usize> {
    pub rows: &'a mut [[[f32; 4]; N]],
    pub styles: &'a mut [u16],
    /// Empty unless the crowd is sorted.
    pub anchors: &'a mut [Vec2],
    pub is_mixed: &'a mut bool,
}

impl<const N: usize> OpenSheet<'_, N> {
    /// A copy on the stack, which a loop can keep in registers.
    #[inline(always)]
    pub fn reborrow(&mut self) -> OpenSheet<'_, N> {
        OpenSheet {
            styles: &mut self.styles[..self.rows.len()],
            rows: self.rows,
            anchors: self.anchors,
            is_mixed: self.is_mixed,
        }
    }
}

struct PaletteEntry {
    style: Rc<Style>,
    layer: usize,
    /// How far its pictures extend from their origins.
    reach: Vec2,
}

#[derive(Default)]
struct Layer {
    pages: Pages,
    is_dirty: bool,
}

impl Sheet {
    pub fn new(stage: usize, is_3d: bool) -> Self {
        Self {
            stage,
            rows_per_slot: if is_3d { 3 } else { 2 },
            rows: Vec::new(),
            styles: Vec::new(),
            colors: Vec::new(),
            shader_data: Vec::new(),
            anchors: Vec::new(),
            vacancies: 0,
            palette: Vec::new(),
            layers: Vec::new(),
            is_mixed: false,
            is_tinted: false,
        }
    }

    pub fn add_style(&mut self, style: &Rc<Style>, reach: Vec2) -> u16 {
        let known = self.palette.iter().position(|it| it.style == *style);
        let number = known.unwrap_or_else(|| {
            let layer = self.palette.iter().find(|it| it.style.shares_layer(style));
            let layer = layer.map_or(self.layers.len(), |it| it.layer);
            (self.layers).resize_with(self.layers.len().max(layer + 1), Layer::default);
            let style = style.clone();
            self.palette.push(PaletteEntry {
                style,
                layer,
                reach,
            });
            self.palette.len() - 1
        });
        self.palette[number].reach = self.palette[number].reach.max(reach);
        number.min(usize::from(HIDDEN)) as u16
    }

    /// Returns the first of `count` new slots.
    pub fn append(&mut self, count: usize) -> u32 {
        let (first, end) = (self.styles.len(), self.styles.len() + count);
        self.styles.resize(end, HIDDEN);
        self.rows.resize(end * self.rows_per_slot, [0.0; 4]);
        first as u32
    }

    pub fn vacate(&mut self, first: u32, count: usize) {
        for slot in first as usize..first as usize + count {
            self.hide(slot);
            self.styles[slot] = VACANT;
        }
        self.vacancies += count;
    }

    pub fn hide(&mut self, slot: usize) {
        self.rows[slot * self.rows_per_slot..][..self.rows_per_slot].fill([0.0; 4]);
        self.styles[slot] = HIDDEN;
    }

    #[inline(always)]
    pub fn put<const N: usize>(&mut self, slot: usize, rows: [Vec4; N], style: u16) {
        self.rows.as_chunks_mut::<N>().0[slot] = rows.map(Into::into);
        self.styles[slot] = style;
        self.is_mixed |= style != 0;
    }

    /// For a loop that writes many slots. `is_mixed` is for it to set.
    pub fn open<const N: usize>(&mut self, is_sorted: bool) -> OpenSheet<'_, N> {
        if is_sorted {
            self.anchors.resize(self.styles.len(), Vec2::ZERO);
        }
        OpenSheet {
            rows: &mut self.rows.as_chunks_mut::<N>().0[..self.styles.len()],
            styles: &mut self.styles,
            anchors: if is_sorted {
                &mut self.anchors
            } else {
                &mut []
            },
            is_mixed: &mut self.is_mixed,
        }
    }

    fn snapshot(&self, first: u32, count: usize) -> &[[f32; 4]] {
        &self.rows[first as usize * self.rows_per_slot..][..count * self.rows_per_slot]
    }

    pub fn anchor(&self, slot: usize) -> Option<Vec2> {
        self.anchors.get(slot).copied()
    }

    #[inline]
    pub fn put_anchor(&mut self, slot: usize, anchor: Vec2) {
        if slot >= self.anchors.len() {
            self.anchors.resize(self.styles.len(), Vec2::ZERO);
        }
        self.anchors[slot] = anchor;
    }

    #[inline]
    pub fn paint(&mut self, slot: usize, color: Vec4, shader_data: Vec4, is_linear: bool) {
        let finite = |value: Vec4, default| if value.is_finite() { value } else { default };
        let mut color = finite(color, Vec4::ONE);
        if is_linear {
            let [red, green, blue, alpha] = color.to_array();
            color = color_to_vec(Color::from_rgba(red, green, blue, alpha).srgb_to_linear());
        }
        self.is_tinted |= color != Vec4::ONE;
        for (all, value, default) in [
            (&mut self.colors, color, Vec4::ONE),
            (
                &mut self.shader_data,
                finite(shader_data, Vec4::ZERO),
                Vec4::ZERO,
            ),
        ] {
            if slot >= all.len() && value != default {
                all.resize(self.styles.len(), default);
            }
            if let Some(stored) = all.get_mut(slot) {
                *stored = value;
            }
        }
    }

    pub fn mark_dirty(&mut self, styles: &[u16]) {
        for entry in styles
            .iter()
            .filter_map(|&it| self.palette.get(usize::from(it)))
        {
            self.layers[entry.layer].is_dirty = true;
        }
    }

    pub fn mark_all_dirty(&mut self) {
        self.layers.iter_mut().for_each(|it| it.is_dirty = true);
    }

    pub fn vacancies(&self) -> usize {
        self.vacancies
    }

    pub fn is_wasteful(&self) -> bool {
        self.vacancies > self.styles.len() / 5
    }

    /// Returns where each slot has gone.
    pub fn compact(&mut self) -> Vec<u32> {
        fn keep_taken<T: Copy>(all: &mut Vec<T>, styles: &[u16]) {
            let mut kept = 0;
            for (slot, &style) in styles.iter().enumerate().take(all.len()) {
                all[kept] = all[slot];
                kept += usize::from(style != VACANT);
            }
            all.truncate(kept);
        }
        let (styles, mut taken) = (self.styles.clone(), 0);
        let mut new_slots = Vec::with_capacity(styles.len());
        for (slot, &style) in styles.iter().enumerate() {
            new_slots.push(taken as u32);
            for row in 0..self.rows_per_slot {
                self.rows[taken * self.rows_per_slot + row] =
                    self.rows[slot * self.rows_per_slot + row];
            }
            taken += usize::from(style != VACANT);
        }
        self.rows.truncate(taken * self.rows_per_slot);
        keep_taken(&mut self.styles, &styles);
        keep_taken(&mut self.colors, &styles);
        keep_taken(&mut self.shader_data, &styles);
        keep_taken(&mut self.anchors, &styles);
        self.vacancies = 0;
        self.mark_all_dirty();
        new_slots
    }
}
