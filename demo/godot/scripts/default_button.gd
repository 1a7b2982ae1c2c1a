## Takes the focus when its menu appears, so that Enter or a gamepad can press it.
extends ScreenButton


func _notification(what: int) -> void:
	if what == NOTIFICATION_VISIBILITY_CHANGED and is_visible_in_tree():
		grab_focus()
