## Godot's half of the workloads with baked entities. Their proofs read what was drawn.
extends "res://workloads.gd"

var _level: Node
## Bevy's half loads them as `res://kind_N.tscn`.
var _kinds: Array[PackedScene] = []


## The place of each sprite or mesh under `_level`, whether a node shows it or a batch.
func drawn() -> PackedVector2Array:
	var places := PackedVector2Array()
	for node in _level.find_children("*", "", true, false) + [_level]:
		if node is Sprite2D or node is MeshInstance3D:
			places.append(Vector2(node.position.x, node.position.y))
		elif node is MultiMeshInstance2D or node is MultiMeshInstance3D:
			var batch: MultiMesh = node.multimesh
			var buffer := batch.buffer
			@warning_ignore("integer_division")
			var stride := buffer.size() / batch.instance_count
			var count := batch.instance_count if batch.visible_instance_count < 0 else batch.visible_instance_count
			for start in range(0, count * stride, stride):
				if buffer[start] != 0.0:
					places.append(Vector2(buffer[start + 3] + node.position.x, buffer[start + 7] + node.position.y))
	return places


func mean_x(places: PackedVector2Array) -> float:
	var sum := 0.0
	for place in places:
		sum += place.x
	return sum / places.size()


func add_kind(root: Node) -> void:
	for child in root.get_children():
		child.owner = root
	_kinds.append(PackedScene.new())
	_kinds[-1].pack(root)
	_kinds[-1].take_over_path("res://kind_%d.tscn" % (_kinds.size() - 1))
	root.free()


func new_texture(width := 16) -> Texture2D:
	var image := Image.create_empty(width, 16, false, Image.FORMAT_RGBA8)
	image.fill(Color.from_hsv(_kinds.size() / 50.0, 1, 1))
	return ImageTexture.create_from_image(image)


func new_sprite() -> Sprite2D:
	var sprite := Sprite2D.new()
	sprite.texture = new_texture()
	return sprite


func new_mesh() -> MeshInstance3D:
	var mesh := MeshInstance3D.new()
	mesh.mesh = BoxMesh.new()
	return mesh


## The proof is the deaths, the tenths of the agents that are drawn, and how far they have come.
func crowd_game(scale := 1) -> void:
	_level = Node.new() if app else load("res://batched_game.gd").new()
	add_child(_level)
	if app:
		Proof.spawn_under(_level)
	else:
		_level.populate(size, 8)
	extra_warm_up = 30
	proof = func():
		var places := drawn()
		@warning_ignore("integer_division")
		var deaths: int = Proof.total() / scale - Proof.total() if app else _level.deaths
		return deaths + 1_000_000 * roundi(10.0 * places.size() / size / scale) + 100_000_000 * roundi(mean_x(places) / 20)


func crowd_game_3d() -> void:
	crowd_game()


## The peer has the usual number of agents.
func crowd_game_tenfold() -> void:
	crowd_game(Proof.agents_factor())


## Ten times `size` stand in rows of 1,000, and move to the right in each step.
func move_crowd(level: Node) -> void:
	_level = level
	add_child(level)
	proof = func():
		var places := drawn()
		return places.size() + 10_000_000 * roundi(mean_x(places) - 499.5 + 1)
	if app:
		Proof.spawn_under(level)
		return
	var flat: Array[Node2D] = []
	var solid: Array[Node3D] = []
	for i in 10 * size:
		var node := _kinds[0].instantiate()
		@warning_ignore("integer_division")
		var place := Vector3(i % 1000, i / 1000, 0)
		if node is Node2D:
			node.position = Vector2(place.x, place.y)
			flat.append(node)
		else:
			node.position = place
			solid.append(node)
		level.add_child(node)
	get_tree().physics_frame.connect(func():
		for node in flat:
			node.position.x += 1.0
		for node in solid:
			node.position.x += 1.0)


func crowd_move() -> void:
	add_kind(new_sprite())
	move_crowd(Node2D.new())


func crowd_move_3d() -> void:
	add_kind(new_mesh())
	move_crowd(Node3D.new())


func crowd_turning() -> void:
	crowd_move()


func crowd_parts() -> void:
	var root := Node2D.new()
	for i in 3:
		root.add_child(new_sprite())
	add_kind(root)
	move_crowd(Node2D.new())


func crowd_still() -> void:
	crowd_move()


func crowd_neighbors() -> void:
	crowd_move()


func crowd_sorted() -> void:
	crowd_move()
	_level.y_sort_enabled = true
	_level.add_child(Node2D.new())
	_level.get_child(0).position.y = 50


func crowd_interpolated() -> void:
	get_tree().physics_interpolation = true
	crowd_move()


func crowd_animated() -> void:
	var sheet := new_texture(128)
	var sprite := AnimatedSprite2D.new()
	sprite.sprite_frames = SpriteFrames.new()
	for i in 8:
		var picture := AtlasTexture.new()
		picture.atlas = sheet
		picture.region = Rect2(16 * i, 0, 16, 16)
		sprite.sprite_frames.add_frame("default", picture)
	sprite.autoplay = "default"
	add_kind(sprite)
	move_crowd(Node2D.new())


func crowd_kinds() -> void:
	for i in 50:
		add_kind(new_sprite())
	move_crowd(Node2D.new())


func crowd_kinds_3d() -> void:
	for i in 50:
		add_kind(new_mesh())
	move_crowd(Node3D.new())


func crowd_materials() -> void:
	var shader := Shader.new()
	shader.code = "shader_type canvas_item; void fragment() { COLOR.r = 1.0; }"
	for i in 2:
		var sprite := new_sprite()
		sprite.material = ShaderMaterial.new()
		sprite.material.shader = shader
		add_kind(sprite)
	move_crowd(Node2D.new())


func crowd_tinted() -> void:
	crowd_move()


## From the request until the entities are drawn, when the scene is baked and no memory is reserved.
func crowd_spawn() -> void:
	var began := [0]
	each_frame = func():
		if frame == 0:
			began[0] = Time.get_ticks_usec()
			crowd_move()
		elif frame == 2:
			figure = Time.get_ticks_usec() - began[0]


## A million come in a hundred frames. The first tenth is left out, with all that is needed only once.
func crowd_memory() -> void:
	crowd_move()
	var before := [0]
	each_frame = func():
		if frame == 10:
			before[0] = Proof.resident_bytes()
		elif frame == 110:
			figure = (Proof.resident_bytes() - before[0]) / 900_000
	extra_warm_up = 100


## Only the time from the end of `Last` until the buffers are with the renderer. Nothing is in view.
func crowd_upload() -> void:
	crowd_move()
	_level.hide()
	var times: Array[int] = []
	each_frame = func():
		times.append(Proof.microseconds_since_last())
		if frame == 40:
			times.sort()
			figure = times[20]


func crowd_upload_tinted() -> void:
	crowd_upload()


## The proof is the starts of forty steps, in thousands.
func crowd_bullets(is_3d := false) -> void:
	for is_bullet: bool in [false, true]:
		var area: Node = Area3D.new() if is_3d else Area2D.new()
		var shape: Node = CollisionShape3D.new() if is_3d else CollisionShape2D.new()
		if is_3d:
			shape.shape = SphereShape3D.new()
		else:
			shape.shape = CircleShape2D.new()
		shape.shape.radius = 8 if is_bullet else 10
		area.add_child(shape)
		area.add_child(new_mesh() if is_3d else new_sprite())
		area.collision_layer = int(not is_bullet)
		area.collision_mask = int(is_bullet)
		area.monitoring = is_bullet
		area.monitorable = not is_bullet
		add_kind(area)
	_level = Node.new() if app else load("res://shooting.gd").new()
	add_child(_level)
	if app:
		Proof.spawn_under(_level)
	else:
		_level.populate(size)
	proof = func():
		var starts: int = Proof.total() if app else _level.starts
		return roundi(starts / 1000.0) + 1000 * drawn().size() - Proof.total()


func crowd_bullets_3d() -> void:
	crowd_bullets(true)


## The level has a thousand walls, on a layer that the bullets ignore.
func crowd_bullets_in_level() -> void:
	crowd_bullets()
	var shape := RectangleShape2D.new()
	for i in 1000:
		var wall := StaticBody2D.new()
		wall.set_meta("_bevy_exclude", true)
		wall.collision_layer = 2
		@warning_ignore("integer_division")
		wall.position = Vector2(i % 32, i / 32) * 125
		wall.shape_owner_add_shape(wall.create_shape_owner(wall), shape)
		add_child(wall)
