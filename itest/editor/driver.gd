## Works the editor as a user would. `cargo xtask release-check` enables it as a plugin.
@tool
extends EditorPlugin

var port: int


func _enter_tree() -> void:
	# A script error ends a coroutine, and would leave the editor open.
	get_tree().create_timer(180.0).timeout.connect(EditorInterface.stop_playing_scene)
	get_tree().create_timer(181.0).timeout.connect(get_tree().quit.bind(1))
	var free := TCPServer.new()
	free.listen(0, "127.0.0.1")
	port = free.get_local_port()
	free.stop()
	EditorInterface.get_editor_settings().set_setting("network/debug/remote_port", port)
	await seconds(2.0)
	await until("the editor is ready", func(): return not EditorInterface.get_resource_filesystem().is_scanning())
	call(&"drive")


func finish() -> void:
	EditorInterface.stop_playing_scene()
	await seconds(0.5)
	print("The driver is satisfied")
	get_tree().quit()


func seconds(time: float) -> void:
	await get_tree().create_timer(time).timeout


## Waits for `condition` to give something, and returns that. If it never does, the run fails.
func until(what: String, condition: Callable) -> Variant:
	var deadline := Time.get_ticks_msec() + 30_000
	while not condition.call():
		if Time.get_ticks_msec() > deadline:
			screenshot("failure")
			push_error("it never came to pass that " + what)
			EditorInterface.stop_playing_scene()
			get_tree().quit(1)
		await seconds(0.1)
	print("ok: ", what)
	return condition.call()


func screenshot(title: String) -> void:
	get_window().get_texture().get_image().save_png(OS.get_environment("SCREENSHOTS").path_join(title + ".png"))


func tabs() -> Array[Node]:
	return get_window().find_children("Bevy", "VBoxContainer", true, false)


func reveal(tab: Control) -> void:
	var node: Node = tab
	while node.get_parent():
		if node is EditorDock:
			node.make_visible()
			EditorInterface.distraction_free_mode = true
			node.custom_minimum_size.y = 680
		elif node.get_parent() is TabContainer:
			node.show()
		node = node.get_parent()
	await until("the tab is shown", tab.is_visible_in_tree)
	# It is laid out a frame or two later.
	await seconds(0.5)


func part(tab: Control, title: String) -> Control:
	return tab.find_child(title, true, false)


func item(tab: Control, text: String) -> TreeItem:
	var next: TreeItem = part(tab, "Entities").get_root()
	while next and next.get_text(0) != text:
		next = next.get_next_in_tree()
	return next


func field(tab: Control, label: String) -> EditorProperty:
	for editor in tab.find_children("*", "EditorProperty", true, false):
		if editor.label.strip_edges() == label and not editor.read_only:
			return editor
	return null


func click(at: Vector2) -> void:
	for is_pressed in [true, false]:
		var event := InputEventMouseButton.new()
		event.button_index = MOUSE_BUTTON_LEFT
		event.pressed = is_pressed
		event.position = at
		event.global_position = at
		Input.parse_input_event(event)
		await seconds(0.1)


func click_item(tab: Control, text: String) -> void:
	var found: TreeItem = await until("the tree has " + text, item.bind(tab, text))
	var tree: Tree = found.get_tree()
	tree.scroll_to_item(found)
	await seconds(0.2)
	await click(tree.global_position + tree.get_item_area_rect(found, 0).get_center())


## Clicks into the first box of `control`, and types over what is there.
func type_into(control: Control, text: String) -> void:
	var boxes := control.find_children("*", "EditorSpinSlider", true, false)
	boxes.append_array(control.find_children("*", "LineEdit", true, false))
	await click((boxes[0] if boxes else control).get_global_rect().get_center())
	await seconds(0.2)
	get_viewport().gui_get_focus_owner().select_all()
	await press(KEY_BACKSPACE)
	for character in text:
		await press(KEY_NONE, character.unicode_at(0))


func press(key: Key, unicode := 0) -> void:
	for is_pressed in [true, false]:
		var event := InputEventKey.new()
		event.keycode = key
		event.unicode = unicode
		event.pressed = is_pressed
		Input.parse_input_event(event)
	await get_tree().process_frame
