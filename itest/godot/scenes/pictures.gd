## One side of a case of `crowds/pictures.rs`: a viewport, and what is to be spawned in it.
extends SubViewport

const CASES: PackedStringArray = ["sprites", "off_screen", "y_sort", "y_sort_with_tiles", "animation", "looks", "materials",
		"shader_data", "lights", "canvas_group", "hdr", "pixel_snap", "interpolation", "switching", "switching_interpolated",
		"meshes_3d", "off_screen_3d", "looks_3d", "interpolation_3d", "switching_3d"]

var copies: Array = []
var change_with := func(_frame): pass
var is_baked: bool
var level: Node
var dice := RandomNumberGenerator.new()


func _init(case: String, baked: bool) -> void:
	is_baked = baked
	size = Vector2i(400, 300)
	own_world_3d = true
	render_target_update_mode = UPDATE_ALWAYS
	dice.seed = 7
	level = add(self, Node3D.new() if case.ends_with("3d") else Node2D.new())
	call(case)


func change(frame: int) -> void:
	change_with.call(frame)


func add(parent: Node, child: Node, properties := {}) -> Node:
	parent.add_child(child)
	return with(child, properties)


func with(object: Object, properties: Dictionary) -> Object:
	for key in properties:
		object.set(key, properties[key])
	return object


func pack(root: Node) -> PackedScene:
	for child in root.find_children("*", "", true, false):
		child.owner = root
	var scene := PackedScene.new()
	scene.pack(root)
	root.free()
	return scene


## Four by two cells of 16 pixels, each with its own colour and a mark in one corner.
func sheet(hue: float, has_mipmaps := false) -> Texture2D:
	var image := Image.create_empty(64, 32, false, Image.FORMAT_RGBA8)
	for cell in 8:
		var corner := Vector2i(cell % 4, cell / 4) * 16
		image.fill_rect(Rect2i(corner, Vector2i(16, 16)), Color.from_hsv(hue + cell * 0.04, 0.9, 1.0 - 0.08 * cell))
		image.fill_rect(Rect2i(corner + Vector2i(1, 1), Vector2i(6, 3)), Color.WHITE)
		image.fill_rect(Rect2i(corner + Vector2i(11, 9), Vector2i(5, 7)), Color(0, 0, 0, 0.3))
	if has_mipmaps:
		image.generate_mipmaps()
	return ImageTexture.create_from_image(image)


func sprite(hue: float, properties := {}) -> Sprite2D:
	return with(with(Sprite2D.new(), {texture = sheet(hue), hframes = 4, vframes = 2}), properties)


func cell(texture: Texture2D, number: int, properties := {}) -> AtlasTexture:
	return with(with(AtlasTexture.new(), {atlas = texture, region = Rect2(16 * number, 0, 16, 24)}), properties)


func flipbook(hue: float, speed: float, properties := {}) -> AnimatedSprite2D:
	var frames := SpriteFrames.new()
	var texture := sheet(hue)
	frames.add_animation("other")
	frames.set_animation_loop("other", false)
	for number in 4:
		frames.add_frame("default", cell(texture, number))
		frames.add_frame("other", null if number == 2 else cell(sheet(hue + 0.2 * number), number))
	for animation in ["default", "other"]:
		frames.set_animation_speed(animation, speed)
	return with(with(AnimatedSprite2D.new(), {sprite_frames = frames, autoplay = "default"}), properties)


func figure(hue: float, properties := {}) -> Node2D:
	var root: Node2D = with(Node2D.new(), properties)
	var body := add(root, sprite(hue, {scale = Vector2(1.5, 2), self_modulate = Color(1, 0.8, 0.8)}))
	add(body, sprite(hue + 0.3, {position = Vector2(7.3, -6.6), rotation = 0.4, skew = 0.3, modulate = Color(0.7, 1, 1)}))
	add(body, sprite(hue + 0.5, {position = Vector2(-6, 5), show_behind_parent = true}))
	add(root, sprite(0, {visible = false}))
	return root


func shaded(code: String) -> ShaderMaterial:
	return with(ShaderMaterial.new(), {shader = with(Shader.new(), {code = code})})


func scatter(roots: Array, count: int, parents := [level], turns := true) -> void:
	var scenes := roots.map(pack)
	for i in count:
		var place := Transform3D.IDENTITY
		var axis := Vector3(0.3, 1, 0.2).normalized() if level is Node3D else Vector3.BACK
		var velocity := Vector3(dice.randf_range(-40, 40), dice.randf_range(-40, 40), 0)
		place.origin = Vector3(dice.randf_range(30, 370), dice.randf_range(30, 270), 0)
		if level is Node3D:
			place.origin = Vector3(dice.randf_range(-6, 6), dice.randf_range(0.5, 2), dice.randf_range(-5, 5))
			velocity /= 30
		if turns:
			place.basis = Basis(axis, dice.randf_range(-1, 1)) * Basis.from_scale(Vector3(-1 if i % 5 == 0 else 1, 1, 1) * dice.randf_range(0.8, 1.5))
		var spin := Quaternion(axis, 0.03 if turns and i % 2 else 0.0)
		copies.append({scene = scenes[dice.randi() % scenes.size()], parent = parents[i % parents.size()], place = place, velocity = velocity, spin = spin})


func sprites() -> void:
	var whole := {hframes = 1, vframes = 1}
	var padded := cell(sheet(0.7), 1, {margin = Rect2(5, 2, 8, 6)})
	var changing := sprite(0.9)
	var texture: ImageTexture = changing.texture
	scatter([
		changing,
		sprite(0.0, whole),
		sprite(0.1, {frame = 6, flip_h = true, centered = false, offset = Vector2(3, -9)}),
		sprite(0.2, {region_enabled = true, region_rect = Rect2(8, 4, 48, 24), frame = 1, flip_v = true}),
		sprite(0.3, {region_enabled = true, region_filter_clip_enabled = true, region_rect = Rect2(0, 0, 64, 32), frame = 5}),
		sprite(0.4, {region_enabled = true, region_rect = Rect2(0, 0, 300, 90), frame = 7, texture_repeat = CanvasItem.TEXTURE_REPEAT_ENABLED}),
		sprite(0.5, {texture_filter = CanvasItem.TEXTURE_FILTER_NEAREST, modulate = Color(1, 1, 0.5, 0.6)}),
		sprite(0.6, {texture = sheet(0.6, true), texture_filter = CanvasItem.TEXTURE_FILTER_LINEAR_WITH_MIPMAPS, z_index = 1}),
		sprite(0, whole.merged({texture = padded})),
		sprite(0, whole.merged({texture = padded, flip_h = true, flip_v = true, z_index = -1})),
		sprite(0.8, {visibility_layer = 2}),
		figure(0.55),
		figure(0.75, {modulate = Color(0.6, 0.6, 1)}),
	], 160)
	canvas_cull_mask = 1
	level.rotation = 0.05
	level.modulate = Color(1, 0.9, 0.9)
	var camera := add(self, Camera2D.new(), {position = Vector2(200, 150), zoom = Vector2(1.2, 1.2)})
	change_with = func(frame):
		camera.position.x += 1.3
		level.position.y += 0.7
		if frame == 20:
			texture.update(sheet(0.3).get_image())


func off_screen() -> void:
	scatter([sprite(0.0), figure(0.5)], 60)
	for copy in copies:
		copy.place.origin.x += 3000
		copy.velocity.x -= 4400


func y_sort() -> void:
	level.y_sort_enabled = true
	level.position = Vector2(3, 11)
	var hero := add(level, sprite(0.6, {scale = Vector2(9, 4), position = Vector2(200, 60)}))
	add(level, sprite(0.7, {scale = Vector2(12, 3), position = Vector2(150, 200)}))
	var additive: CanvasItemMaterial = with(CanvasItemMaterial.new(), {blend_mode = CanvasItemMaterial.BLEND_MODE_ADD})
	var layered := figure(0.2, {y_sort_enabled = true})
	add(layered, sprite(0.9, {position = Vector2(9, 14)}))
	add(layered, sprite(0.4, {position = Vector2(-4, -12)}))
	scatter([sprite(0.0), figure(0.3), sprite(0.8, {material = additive}), layered], 300)
	change_with = func(_frame): hero.position.y += 2


func y_sort_with_tiles() -> void:
	level.y_sort_enabled = true
	var source: TileSetAtlasSource = with(TileSetAtlasSource.new(), {texture = sheet(0.6)})
	source.create_tile(Vector2i.ZERO)
	var map: TileMapLayer = add(level, TileMapLayer.new(), {tile_set = TileSet.new(), y_sort_enabled = true})
	map.tile_set.add_source(source)
	for i in 200:
		map.set_cell(Vector2i(dice.randi() % 25, dice.randi() % 18), 0, Vector2i.ZERO)
	var parents := [add(level, Node2D.new(), {y_sort_enabled = true}), add(level, Node2D.new(), {y_sort_enabled = true, position = Vector2(0, 5)})]
	scatter([sprite(0.0), sprite(0.3)], 150, parents)


func animation() -> void:
	var pair := flipbook(0.1, 13.7, {frame = 2})
	add(pair, flipbook(0.5, 7.3, {position = Vector2(9, 9), flip_h = true, speed_scale = 1.7}))
	scatter([flipbook(0.0, 23.3), pair, flipbook(0.7, 9.1, {autoplay = "", frame = 1})], 90)


func looks() -> void:
	scatter([sprite(0.0, {modulate = Color.GRAY}), figure(0.4), flipbook(0.7, 11.3)], 120)


func materials() -> void:
	var wobbly := shaded("""shader_type canvas_item; // A comment with void vertex() {
		uniform float lean = 0.2;
		instance uniform vec4 rim : source_color = vec4(1.0);
		void vertex() { VERTEX.x += VERTEX.y * lean; }
		void fragment() {
			COLOR.g = UV.x;
			if (texture(TEXTURE, UV + TEXTURE_PIXEL_SIZE * 2.0).a < 0.5) { COLOR = rim; }
		}""")
	var in_world := shaded("shader_type canvas_item; render_mode world_vertex_coords; void vertex() { VERTEX.y += VERTEX.x * 0.03; }")
	var heir := figure(0.2, {material = shaded("shader_type canvas_item; void fragment() { COLOR.rgb = COLOR.bgr; }")})
	heir.get_child(0).use_parent_material = true
	var rimmed := sprite(0.3, {material = wobbly})
	rimmed.set_instance_shader_parameter("rim", Color.RED)
	var additive: CanvasItemMaterial = with(CanvasItemMaterial.new(), {blend_mode = CanvasItemMaterial.BLEND_MODE_ADD})
	scatter([flipbook(0.0, 13.7, {material = wobbly}), rimmed, sprite(0.5, {material = in_world}), heir, sprite(0.6, {material = additive}), sprite(0.8)], 250)
	change_with = func(frame): wobbly.set_shader_parameter("lean", frame * 0.01)


func shader_data() -> void:
	var data := "INSTANCE_CUSTOM" if is_baked else "vec4(0.5, 0.25, 1.0, 6.0)"
	var material := shaded("shader_type canvas_item; void vertex() { vec4 data = %s; COLOR.rgb *= data.rgb; VERTEX.x += data.w; }" % data)
	scatter([flipbook(0.0, 13.7, {material = material})], 60)
	for copy in copies:
		copy.data = Vector4(0.5, 0.25, 1, 6)


func lights() -> void:
	var unlit: CanvasItemMaterial = with(CanvasItemMaterial.new(), {light_mode = CanvasItemMaterial.LIGHT_MODE_UNSHADED})
	scatter([sprite(0.0), sprite(0.3, {light_mask = 2}), sprite(0.6, {material = unlit})], 250)
	add(self, CanvasModulate.new(), {color = Color(0.3, 0.3, 0.4)})
	var glow: GradientTexture2D = with(GradientTexture2D.new(), {gradient = Gradient.new(), width = 400, height = 400})
	add(self, PointLight2D.new(), {texture = glow, position = Vector2(200, 150), shadow_enabled = true})
	var wall: OccluderPolygon2D = with(OccluderPolygon2D.new(), {polygon = [Vector2(240, 120), Vector2(250, 120), Vector2(250, 180)]})
	add(self, LightOccluder2D.new(), {occluder = wall})


func canvas_group() -> void:
	var layer := add(self, CanvasLayer.new(), {offset = Vector2(9, 5)})
	scatter([sprite(0.0), figure(0.4)], 120, [add(level, CanvasGroup.new(), {self_modulate = Color(1, 1, 1, 0.5)}), layer])


func hdr() -> void:
	use_hdr_2d = true
	scatter([sprite(0.0, {modulate = Color(0.7, 0.5, 0.9)}), figure(0.4)], 90)


func pixel_snap() -> void:
	snap_2d_transforms_to_pixel = true
	level.texture_filter = CanvasItem.TEXTURE_FILTER_NEAREST
	level.y_sort_enabled = true
	var pair := sprite(0.3, {offset = Vector2(0.4, 2.7)})
	add(pair, sprite(0.6, {position = Vector2(7.6, 3.2)}))
	scatter([sprite(0.0, {region_enabled = true, region_rect = Rect2(0, 0, 60, 30)}), pair], 120, [level], false)


func interpolate(step: Callable) -> void:
	Engine.get_main_loop().physics_interpolation = true
	Engine.physics_ticks_per_second = 17
	Engine.get_main_loop().physics_frame.connect(step)


func interpolation() -> void:
	scatter([sprite(0.0), figure(0.4), sprite(0.7, {physics_interpolation_mode = PHYSICS_INTERPOLATION_MODE_OFF})], 90)
	interpolate(func(): level.position.x += 3)


func switching() -> void:
	level.y_sort_enabled = true
	scatter([flipbook(0.0, 13.7), flipbook(0.5, 23.3, {modulate = Color(1, 1, 1, 0.5)})], 90)


## Sorted, because an entity that switches comes to the front otherwise.
func switching_interpolated() -> void:
	level.y_sort_enabled = true
	scatter([sprite(0.0), sprite(0.5)], 120)
	interpolate(func(): pass)


func paint(color: Color) -> StandardMaterial3D:
	return with(StandardMaterial3D.new(), {albedo_color = color})


func solid(mesh: Mesh, properties := {}) -> MeshInstance3D:
	return with(with(MeshInstance3D.new(), {mesh = mesh}), properties)


func light_up() -> Camera3D:
	add(self, solid(with(PlaneMesh.new(), {size = Vector2(14, 12)})))
	add(self, DirectionalLight3D.new(), {rotation = Vector3(-0.9, 0.6, 0), shadow_enabled = true})
	return add(self, Camera3D.new(), {position = Vector3(0, 7, 8), rotation = Vector3(-0.75, 0, 0), cull_mask = 1})


func meshes_3d() -> void:
	var camera := light_up()
	var tree := Node3D.new()
	var trunk := add(tree, solid(CylinderMesh.new(), {scale = Vector3(0.3, 0.6, 0.3), material_override = paint(Color.SADDLE_BROWN)}))
	add(trunk, solid(SphereMesh.new(), {position = Vector3(0, 1.2, 0), scale = Vector3(4, 1, 3), "surface_material_override/0" = paint(Color.GREEN)}))
	add(tree, solid(BoxMesh.new(), {visible = false}))
	var wavy := shaded("shader_type spatial; instance uniform float blue = 0.0; void vertex() { VERTEX.x *= 1.0 + VERTEX.y; } void fragment() { ALBEDO = vec3(UV, blue); }")
	var blue := solid(BoxMesh.new(), {material_override = wavy, extra_cull_margin = 1.0})
	blue.set_instance_shader_parameter("blue", 1.0)
	scatter([
		tree,
		blue,
		solid(with(PrismMesh.new(), {material = paint(Color.ORANGE)})),
		solid(TorusMesh.new(), {cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF}),
		solid(BoxMesh.new(), {layers = 2, cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF}),
	], 45)
	change_with = func(_frame):
		camera.position.x += 0.03
		level.rotation.y += 0.01


func off_screen_3d() -> void:
	light_up()
	scatter([solid(BoxMesh.new(), {material_override = paint(Color.RED)})], 40)
	for copy in copies:
		copy.place.origin.x += 300
		copy.velocity.x -= 440


func looks_3d() -> void:
	light_up()
	var tint := Color(0.9, 0.5, 0.3)
	var data := "INSTANCE_CUSTOM" if is_baked else "vec4(0.25, 0.5, 1.0, 0.0)"
	var material := shaded("shader_type spatial; varying vec4 data; void vertex() { data = %s; } void fragment() { ALBEDO = data.rgb; }" % data)
	scatter([solid(BoxMesh.new(), {material_override = material})], 20)
	for copy in copies:
		copy.data = Vector4(0.25, 0.5, 1, 0)
	scatter([solid(with(SphereMesh.new(), {material = paint(Color.WHITE if is_baked else tint)}))], 20)
	for copy in copies.slice(20):
		copy.tint = tint


func interpolation_3d() -> void:
	light_up().physics_interpolation_mode = PHYSICS_INTERPOLATION_MODE_OFF
	scatter([solid(BoxMesh.new(), {material_override = paint(Color.RED)})], 40)
	interpolate(func(): level.position.x += 0.1)


func switching_3d() -> void:
	meshes_3d()
