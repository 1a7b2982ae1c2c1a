//! Makes a sprite's material fit for a batch, by having its shader look up each sprite's picture.

use std::rc::{Rc, Weak};

use bevy_platform::collections::HashMap;
use godot::{
    classes::{
        CanvasItemMaterial, ImageTexture, Material, Shader, ShaderInclude, ShaderMaterial,
        canvas_item_material::{BlendMode, LightMode},
    },
    prelude::*,
};

use crate::bake::Obstacle;

/// Gives `VERTEX` and `UV` the values that they have on a sprite. The mesh is a unit square.
const LOOK_UP: &str = "
#define CROWD_HAS_VERTEX
{
    mat2 crowd_basis = mat2(MODEL_MATRIX[0].xy, MODEL_MATRIX[1].xy);
    vec2 crowd_code = determinant(crowd_basis) == 0.0 ? vec2(0.0) : inverse(crowd_basis) * MODEL_MATRIX[2].xy;
    ivec2 crowd_texel = ivec2(round(crowd_code)) * ivec2(2, 1);
    vec4 crowd_target = texelFetch(crowd_pictures, crowd_texel, 0);
    vec4 crowd_source = texelFetch(crowd_pictures, crowd_texel + ivec2(1, 0), 0);
    VERTEX = crowd_target.xy + UV * crowd_target.zw;
    UV = (crowd_source.xy + UV * crowd_source.zw) * TEXTURE_PIXEL_SIZE;
}
";
const TO_WORLD: &str = "VERTEX = (MODEL_MATRIX * vec4(VERTEX, 0.0, 1.0)).xy;\n";
const TABLE: &str = "\nuniform highp sampler2D crowd_pictures : filter_nearest;\n";

pub(crate) struct BatchMaterial {
    pub adapted: Gd<ShaderMaterial>,
    /// The game's own, with the names of its uniforms.
    original: Option<(Gd<ShaderMaterial>, Vec<StringName>)>,
}

impl PartialEq for BatchMaterial {
    fn eq(&self, other: &Self) -> bool {
        self.adapted == other.adapted
    }
}

impl BatchMaterial {
    pub fn has_own_shader(&self) -> bool {
        self.original.is_some()
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Source {
    /// Sprites whose materials only have the same modes can share one.
    Modes(String),
    Material(InstanceId),
}

#[derive(Default)]
pub(super) struct Materials(HashMap<Source, Weak<BatchMaterial>>);

impl Materials {
    pub fn adapt(
        &mut self,
        material: Option<Gd<Material>>,
        table: &Gd<ImageTexture>,
    ) -> Result<Rc<BatchMaterial>, Obstacle> {
        let own = material
            .clone()
            .and_then(|it| it.try_cast::<ShaderMaterial>().ok());
        let own = own.and_then(|it| Some((it.get_shader()?, it)));
        let source = match &own {
            Some((_, material)) => Source::Material(material.instance_id()),
            None => Source::Modes(code_for_modes(material.and_then(|it| it.try_cast().ok()))?),
        };
        if let Some(known) = self.0.get(&source).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let (mut shader, mut uniforms) = (Shader::new_gd(), Vec::new());
        let code = match (&source, &own) {
            (Source::Modes(code), _) => code.clone(),
            (_, own) => (own.iter().map(|(it, _)| {
                with_includes(&it.get_code().to_string(), &it.get_path(), &mut Vec::new())
            }))
            .collect(),
        };
        shader.set_code(&with_look_up(&code)?);
        if let Some((own, _)) = &own {
            for uniform in own.clone().get_shader_uniform_list().iter_shared() {
                let name = StringName::from(&uniform.to::<VarDictionary>().at("name").to_string());
                if let Some(texture) = own.get_default_texture_parameter(&name) {
                    shader.set_default_texture_parameter(&name, &texture);
                }
                uniforms.push(name);
            }
        }
        let mut adapted = ShaderMaterial::new_gd();
        adapted.set_shader(&shader);
        adapted.set_shader_parameter("crowd_pictures", &table.to_variant());
        let original = own.map(|(_, material)| (material, uniforms));
        let material = Rc::new(BatchMaterial { adapted, original });
        self.0.insert(source, Rc::downgrade(&material));
        Ok(material)
    }

    /// Passes on what the game has set on its materials. No signal tells of that.
    pub fn update(&mut self) {
        self.0.retain(|_, it| it.strong_count() > 0);
        for material in self.0.values().filter_map(Weak::upgrade) {
            if let Some((original, uniforms)) = &material.original {
                for name in uniforms {
                    let value = original.get_shader_parameter(name);
                    if value != material.adapted.get_shader_parameter(name) {
                        material.adapted.clone().set_shader_parameter(name, &value);
                    }
                }
            }
        }
    }
}

fn code_for_modes(material: Option<Gd<CanvasItemMaterial>>) -> Result<String, Obstacle> {
    if material
        .as_ref()
        .is_some_and(|it| it.get_particles_animation())
    {
        return Err(Obstacle::Property("particles_animation".into()));
    }
    let blending = match material.as_ref().map(|it| it.get_blend_mode()) {
        Some(BlendMode::ADD) => "blend_add",
        Some(BlendMode::SUB) => "blend_sub",
        Some(BlendMode::MUL) => "blend_mul",
        Some(BlendMode::PREMULT_ALPHA) => "blend_premul_alpha",
        _ => "blend_mix",
    };
    let lighting = match material.map(|it| it.get_light_mode()) {
        Some(LightMode::UNSHADED) => ", unshaded",
        Some(LightMode::LIGHT_ONLY) => ", light_only",
        _ => "",
    };
    Ok(format!(
        "shader_type canvas_item;\nrender_mode {blending}{lighting};\n"
    ))
}

/// An included file may have `vertex()`, and our copy has no path that others could be relative to.
fn with_includes(code: &str, path: &GString, seen: &mut Vec<GString>) -> String {
    let code = without_comments(code);
    let lines = code.lines().map(|line| {
        let name = (line.trim().strip_prefix("#include")).map(|it| it.trim().trim_matches('"'));
        let Some(name) = name.map(GString::from) else {
            return line.to_owned();
        };
        let file = match name.is_relative_path() {
            true => path.get_base_dir().path_join(&name).simplify_path(),
            false => name,
        };
        match try_load::<ShaderInclude>(&file) {
            Ok(_) if seen.contains(&file) => String::new(),
            Ok(included) => {
                seen.push(file.clone());
                with_includes(&included.get_code().to_string(), &file, seen)
            }
            Err(_) => line.to_owned(),
        }
    });
    lines.map(|it| it + "\n").collect()
}

fn without_comments(mut code: &str) -> String {
    let mut kept = String::new();
    let up_to = |code: &str, end: &str| code.find(end).unwrap_or(code.len());
    while let Some(first) = code.chars().next() {
        let (length, is_kept) = match first {
            '/' if code.starts_with("//") => (up_to(code, "\n"), false),
            '/' if code.starts_with("/*") => (up_to(&code[2..], "*/") + 4, false),
            '"' => (up_to(&code[1..], "\"") + 2, true),
            _ => (first.len_utf8(), true),
        };
        let (token, rest) = code.split_at(length.min(code.len()));
        kept += if is_kept { token } else { " " };
        code = rest;
    }
    kept
}

/// `code` has no comments.
fn with_look_up(code: &str) -> Result<String, Obstacle> {
    let has = |word| {
        code.split(|it: char| !it.is_alphanumeric() && it != '_')
            .any(|it| it == word)
    };
    if has("NORMAL_MAP") {
        return Err(Obstacle::NormalMap);
    }
    if has("REGION_RECT") {
        return Err(Obstacle::ShaderInput("REGION_RECT"));
    }
    let look_up = [
        LOOK_UP,
        if has("world_vertex_coords") {
            TO_WORLD
        } else {
            ""
        },
    ]
    .concat();
    let type_end =
        (code.find("shader_type")).and_then(|start| Some(start + code[start..].find(';')? + 1));
    let (head, body) = code.split_at(type_end.unwrap_or(0));
    let blocks = body.split_inclusive('{').flat_map(|block| {
        let squeezed: String = block.split_whitespace().collect();
        let is_vertex = ["voidvertex(){", "voidvertex(void){"]
            .iter()
            .any(|it| squeezed.ends_with(it));
        [block, if is_vertex { &look_up } else { "" }]
    });
    // The preprocessor decides whether a `vertex()` that was found counts.
    let fallback = format!("\n#ifndef CROWD_HAS_VERTEX\nvoid vertex() {{{look_up}}}\n#endif\n");
    Ok([head, TABLE].into_iter().chain(blocks).collect::<String>() + &fallback)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_real_vertex_function_gets_the_look_up() {
        let code = "shader_type canvas_item; // void vertex() {\r\n#include \"res://a//b\"\r\n\
                    /* void vertex() { é */ void my_vertex() {}\r\nvoid  vertex ( )\r\n{ UV.x = 0.0; }";
        let adapted = with_look_up(&without_comments(code)).unwrap();
        assert!(adapted.contains("\"res://a//b\""));
        assert!(adapted.contains(&format!("vertex ( )\r\n{{{LOOK_UP} UV.x = 0.0; }}")));
        assert_eq!(adapted.matches(LOOK_UP).count(), 2, "{adapted}");
    }
}
